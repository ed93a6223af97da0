"""Draw 3D models with OpenGL, which Mesa runs on a CPU: their shadow maps, and their lit surfaces with exact alpha."""

from __future__ import annotations

from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import moderngl
import numpy as np

from models.data.synthetic.meshes import Part

LIGHTS = 6
# A shadow map shows the floor from -REACH to REACH, and holds the height of the highest thing that shades each place.
REACH, MAP_SIDE = 1.1, 512

PLACE = """#version 330
uniform mat4 camera;
in vec3 place; in vec3 normal; in vec2 mapped;
out vec3 at; out vec3 facing; out vec2 on_surface;
void main() { at = place; facing = normal; on_surface = mapped; gl_Position = camera * vec4(place, 1); }
"""
HEIGHT = """#version 330
uniform sampler2D surface;
in vec3 at; in vec2 on_surface;
out float height;
void main() { if (texture(surface, on_surface).a < 0.5) discard; height = at.y + 1e-4; }
"""
SHADE = f"""#version 330
uniform sampler2D surface, surroundings, grain;
uniform sampler2DArray heights;
uniform vec3 eye, ground, tint, towards[{LIGHTS}], lights[{LIGHTS}];
uniform float opacity, gloss, metal, grain_share, grain_scale;
in vec3 at; in vec3 facing; in vec2 on_surface;
out vec4 colour;
void main() {{
    vec4 paint = texture(surface, on_surface);
    if (paint.a < 0.5) discard;
    vec3 view = normalize(eye - at), normal = normalize(facing + 1e-6);
    normal = dot(normal, view) < 0 ? -normal : normal;
    vec3 pattern = texture(grain, grain_scale * (at.xy + at.zz * vec2(0.7, 0.4))).rgb;
    vec3 albedo = pow(mix(paint.rgb * tint, pattern, grain_share), vec3(2.2));
    vec3 lifted = at + 0.008 * normal, mirrored = reflect(-view, normal), glint = vec3(0);
    vec3 light = ground * (0.5 - 0.4 * normal.y) * smoothstep(-0.06, 0.2, at.y);
    for (int i = 0; i < {LIGHTS}; i++) {{
        vec2 cast_on = (lifted.xz - lifted.y * towards[i].xz / towards[i].y) / {2 * REACH} + 0.5;
        float lit = 1 - smoothstep(0.0, 0.04, textureLod(heights, vec3(cast_on, i), 0).r - lifted.y);
        light += lights[i] * (0.06 + lit * max(dot(normal, towards[i]), 0));
        if (i < 2) glint += lights[i] * lit * 25 * gloss * pow(max(dot(mirrored, towards[i]), 0), 4 + 150 * gloss);
    }}
    vec3 above = 1.6 * pow(texture(surroundings, 0.5 + vec2(0.5, -0.5) * mirrored.xy).rgb, vec3(2.2));
    vec3 seen = glint + mix(ground * smoothstep(-0.05, 0.25, at.y), above, smoothstep(-0.1, 0.1, mirrored.y));
    float fresnel = (0.15 + 0.85 * gloss) * (0.04 + 0.8 * pow(1 - dot(normal, view), 4));
    vec3 body = mix(albedo * light, (0.15 + 0.85 * albedo) * (0.7 * seen + 0.3 * light), metal);
    float alpha = min(opacity + 3 * fresnel + fresnel * glint.g, 1);
    vec3 linear = mix(body, seen, min(fresnel / alpha, 1));
    colour = alpha * vec4(pow(1.12 * linear / pow(1 + pow(linear, vec3(3)), vec3(0.333)), vec3(0.4545)), 1);
}}
"""


class Finish(NamedTuple):
    """How a part looks. `gloss`, `metal` and `grain_share` are from 0 to 1."""

    tint: tuple[float, ...]
    gloss: float
    metal: float
    grain_share: float
    grain_scale: float


class Lighting(NamedTuple):
    """LIGHTS×3 unit vectors and linear colours, the floor's linear colour, and a photo for things to reflect."""

    towards: np.ndarray
    lights: np.ndarray
    ground: np.ndarray
    surroundings: np.ndarray


class Rasteriser(ExitStack):
    """Holds the shaders for as long as it is open."""

    def __enter__(self) -> Self:
        self.gl = moderngl.create_context(standalone=True, backend="egl")  # type: ignore[arg-type]
        self.callback(self.gl.release)
        self.gl.gc_mode = "auto"
        self.gl.enable(moderngl.DEPTH_TEST)
        self.gl.blend_func = moderngl.ONE, moderngl.ONE_MINUS_SRC_ALPHA
        self.height, self.shade = self.gl.program(PLACE, HEIGHT), self.gl.program(PLACE, SHADE)
        set_uniforms(self.shade, surface=0, surroundings=1, grain=2, heights=3)
        return self

    def texture(self, picture: np.ndarray, unit: int) -> moderngl.Texture:
        texture = self.gl.texture(picture.shape[1::-1], picture.shape[2], picture.tobytes())
        texture.use(unit)
        return texture

    def draw(self, program: moderngl.Program, part: Part) -> None:
        _surface = self.texture(part.surface, 0)
        layout = self.gl.buffer(part.corners), "3f 3f 2f", "place", "normal", "mapped"
        self.gl.vertex_array(program, [layout], skip_errors=True).render()

    def canvas(self, size: tuple[int, int], channels: int, dtype: str) -> moderngl.Framebuffer:
        canvas = self.gl.framebuffer(
            self.gl.renderbuffer(size, channels, dtype=dtype), self.gl.depth_renderbuffer(size)
        )
        canvas.use()
        canvas.clear()
        return canvas

    def shadow_map(self, parts: list[Part], towards: np.ndarray) -> np.ndarray:
        across, along = towards[[0, 2]] / towards[1]
        shear = np.array([[1, -across, 0, 0], [0, -along, 1, 0], [0, -1, 0, 0], [0, 0, 0, REACH]])
        canvas = self.canvas((MAP_SIDE, MAP_SIDE), 1, "f4")
        set_uniforms(self.height, camera=shear.T)
        for part in parts:
            if part.opacity > 0.6:
                self.draw(self.height, part)
        return np.frombuffer(canvas.read(components=1, dtype="f4"), np.float32).reshape(MAP_SIDE, MAP_SIDE)

    def picture(
        self,
        parts: list[tuple[Part, Finish]],
        size: tuple[int, int],
        camera: np.ndarray,
        lighting: Lighting,
        heights: np.ndarray,
        grain: np.ndarray,
    ) -> np.ndarray:
        """Premultiplied uint8 RGBA. `camera` takes places to -1..1, with y downwards."""
        maps = self.gl.texture_array((MAP_SIDE, MAP_SIDE, LIGHTS), 1, heights.tobytes(), dtype="f4")
        maps.repeat_x = maps.repeat_y = False
        maps.use(3)
        _textures = self.texture(lighting.surroundings, 1), self.texture(grain, 2)
        eye = np.linalg.solve(camera, (0, 0, 1, 0))
        set_uniforms(self.shade, camera=camera.T, eye=eye[:3] / eye[3])
        set_uniforms(self.shade, towards=lighting.towards, lights=lighting.lights, ground=lighting.ground)
        canvas = self.canvas(size, 4, "f1")
        for part, finish in sorted(parts, key=lambda each: -each[0].opacity):
            self.gl.enable_only(moderngl.DEPTH_TEST | moderngl.BLEND * (part.opacity < 1))
            set_uniforms(self.shade, opacity=part.opacity, **finish._asdict())
            self.draw(self.shade, part)
        self.gl.disable(moderngl.BLEND)
        return np.frombuffer(canvas.read(components=4), np.uint8).reshape(size[1], size[0], 4)


def set_uniforms(program: Any, **values: Any) -> None:
    for name, value in values.items():
        is_unit = program[name].fmt.endswith("i")
        program[name].write(np.asarray(value, np.int32 if is_unit else np.float32).tobytes())
