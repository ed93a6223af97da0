// The full-size alpha and the subject's own colours, as in lift/matting/upsample.py and foreground.py.

import { blurred, clamp, dilated, eroded, frameOf, mapped, picture, resized, sample, within } from "./pictures.js";

const [CLEAR, SOLID] = [0.03, 0.97];
const FAINT = 0.08;
const UNDECIDED = 128;
const [VIVID, MAX_DISTRUST] = [4000, 6];
const RGB = [0, 1, 2];

/** 0 and 255 where the base is settled all around, so that no texture can reach the alpha there. */
function trimap(base) {
  const above = (least) => mapped(base, (value) => value > least);
  const filled = eroded(above(1 - FAINT), 3);
  return mapped(dilated(above(FAINT), 3), (touched, i) => (filled.data[i] ? 255 : touched * UNDECIDED));
}

const halved = (source) => resized(source, Math.ceil(source.width / 2), Math.ceil(source.height / 2));

/** Fills the gaps of a field of (colour times weight, weight) from ever coarser copies of itself. */
function spread(field) {
  if (field.width * field.height === 1) return field;
  const wider = resized(spread(halved(blurred(field, 3))), field.width, field.height);
  for (let i = 0; i < field.data.length; i++) field.data[i] += 0.1 * wider.data[i];
  return field;
}

const colourAt = (values, at = 0) => RGB.map((c) => values[at + c] / values[at + 3]);
const dot = (a, b) => a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
const chroma = (colour) => colour.map((level) => level - (colour[0] + colour[1] + colour[2]) / 3);

/** The nearest colours of the subject, and of the backdrop. */
function localColours(image, base) {
  const [colours, alphas] = [halved(image), halved(base)];
  function weighted(weightOf) {
    const field = picture(colours.width, colours.height, 4, new Float32Array(colours.data.length));
    for (let i = 0; i < alphas.data.length; i++) {
      const weight = weightOf(clamp(alphas.data[i], 0.05, 0.95), 4 * i);
      for (let c = 0; c < 4; c++) field.data[4 * i + c] = c < 3 ? weight * colours.data[4 * i + c] : weight;
    }
    return spread(field);
  }
  // A high power, so that mixed pixels count only where there are no pure ones.
  const backs = weighted((alpha) => (1 - alpha) ** 16);
  // On a vivid backdrop even nearly solid fur is tinted, so it counts for still less.
  const fronts = weighted((alpha, at) => {
    const hue = chroma(colourAt(backs.data, at));
    const distrust = Math.min(10 * (0.95 - alpha), 1) * Math.min((2 * dot(hue, hue)) / VIVID, MAX_DISTRUST);
    return alpha ** 16 * Math.exp(-distrust);
  });
  return [fronts, backs];
}

/** What the two local colours leave unexplained goes to the subject, less a vivid backdrop's own hue. */
function ownColour(seen, alpha, front, back) {
  const [residual, hue] = [RGB.map((c) => seen[c] - back[c] - alpha * (front[c] - back[c])), chroma(back)];
  const spill = (Math.max(dot(residual, hue), 0) * dot(hue, hue)) / (dot(hue, hue) ** 2 + VIVID ** 2);
  const share = (alpha * alpha) / (alpha * alpha + (1 - alpha) * (1 - alpha));
  return RGB.map((c) => front[c] + share * (residual[c] - spill * hue[c]));
}

/** The RGBA cutout of a photo, from the edge network's `base` and `coefficients` for `image`, its view of `window`. */
export function applyFilter(photo, { window, image, base, coefficients }) {
  const [seen, cutout] = [photo.data, picture(photo.width, photo.height, 4)];
  const [codes, [fronts, backs], area] = [trimap(base), localColours(image, base), within(window, frameOf(photo))];
  const [level, weights, front, back] = [1, 4, 4, 4].map((length) => new Float32Array(length));
  const read = (field, u, v, values) => sample(field, u * field.width, v * field.height, values);
  for (let y = area.top; y < area.bottom; y++) {
    const v = (y - window.top + 0.5) / window.height;
    const codeRow = Math.floor(v * codes.height) * codes.width;
    for (let x = area.left; x < area.right; x++) {
      const u = (x - window.left + 0.5) / window.width;
      const code = codes.data[codeRow + Math.floor(u * codes.width)];
      if (!code) continue;
      const at = 4 * (y * photo.width + x);
      for (let c = 0; c < 4; c++) cutout.data[at + c] = seen[at + c];
      if (code !== UNDECIDED) continue;

      let alpha = read(base, u, v, level)[0] + read(coefficients, u, v, weights)[3];
      for (let c = 0; c < 3; c++) alpha += weights[c] * seen[at + c];
      alpha = clamp((alpha - CLEAR) / (SOLID - CLEAR), 0, 1);
      cutout.data[at + 3] = Math.min(255 * alpha, seen[at + 3]);
      // A file's own soft pixels hold no backdrop.
      if (alpha === 0 || alpha === 1 || seen[at + 3] < 255) continue;
      const nearby = [colourAt(read(fronts, u, v, front)), colourAt(read(backs, u, v, back))];
      cutout.data.set(ownColour(seen.subarray(at, at + 3), alpha, ...nearby), at);
    }
  }
  return cutout;
}
