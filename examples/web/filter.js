// The full-size alpha and the subject's own colours, as in lift/matting/upsample.py and foreground.py.

import { blurred, clamp, dilated, eroded, frameOf, mapped, picture, resized, sample, within } from "./pictures.js";

const [CLEAR, SOLID] = [0.03, 0.97];
const FAINT = 0.08;
const UNDECIDED = 128;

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

/** The nearest colours of the subject, and of the backdrop. */
function localColours(image, base) {
  const [colours, alphas] = [halved(image), halved(base)];
  return [(alpha) => alpha, (alpha) => 1 - alpha].map((side) => {
    const field = picture(colours.width, colours.height, 4, new Float32Array(colours.data.length));
    for (let i = 0; i < alphas.data.length; i++) {
      // A high power, so that mixed pixels count only where there are no pure ones.
      const weight = side(clamp(alphas.data[i], 0.05, 0.95)) ** 16;
      for (let c = 0; c < 4; c++) field.data[4 * i + c] = c < 3 ? weight * colours.data[4 * i + c] : weight;
    }
    return spread(field);
  });
}

/** What the two local colours leave unexplained goes to the subject, as far as the pixel is its own. */
function ownLevel(seen, alpha, front, back) {
  const share = (alpha * alpha) / (alpha * alpha + (1 - alpha) * (1 - alpha));
  return front + share * (seen - back - alpha * (front - back));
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
      read(fronts, u, v, front);
      read(backs, u, v, back);
      for (let c = 0; c < 3; c++) {
        cutout.data[at + c] = ownLevel(seen[at + c], alpha, front[c] / front[3], back[c] / back[3]);
      }
    }
  }
  return cutout;
}
