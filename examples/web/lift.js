// A whole cutout, in the steps of docs/export.md. A coarse matte is { matte, window }: uint8, stretched over a box.

import { cleaned } from "./clean.js";
import { applyFilter } from "./filter.js";
import { blurred, box, clamp, dilated, eroded, frameOf, grown, mapped, resampled, viewer, within } from "./pictures.js";

const SIZE = 512;
const MIN_CONFIDENCE = 0.5;
const [WORTHWHILE_ZOOM, CONTEXT, MIN_AGREEMENT] = [2, 0.15, 0.7];
const [WORKING_PIXELS, MAX_ENLARGEMENT, MARGIN, EDGE_STRIDE] = [480_000, 3, 14, 16];

/** The matte's pixels to one of the photo's, by area. */
const density = ({ window }) => SIZE ** 2 / (window.width * window.height);

/** Around all of the matte, in the photo's pixels; or null if it is empty. */
function subjectBox({ matte, window }) {
  let [left, top, right, bottom] = [SIZE, SIZE, 0, 0];
  for (let i = 0; i < matte.data.length; i++) {
    if (!matte.data[i]) continue;
    left = Math.min(left, i % SIZE);
    right = Math.max(right, (i % SIZE) + 1);
    top = Math.min(top, Math.floor(i / SIZE));
    bottom = Math.floor(i / SIZE) + 1;
  }
  const across = (x) => window.left + (x * window.width) / SIZE;
  const down = (y) => window.top + (y * window.height) / SIZE;
  const { floor, ceil } = Math;
  return right ? box(floor(across(left)), floor(down(top)), ceil(across(right)), ceil(down(bottom))) : null;
}

/** The matte over `area` of the photo. */
function matteOver({ matte, window }, area, width, height) {
  const across = (x) => ((x - window.left) * SIZE) / window.width;
  const down = (y) => ((y - window.top) * SIZE) / window.height;
  return resampled(matte, box(across(area.left), down(area.top), across(area.right), down(area.bottom)), width, height);
}

function overlap(first, second) {
  let [both, either] = [0, 0];
  for (let i = 0; i < first.data.length; i++) {
    both += first.data[i] > 127 && second.data[i] > 127;
    either += first.data[i] > 127 || second.data[i] > 127;
  }
  return both / Math.max(either, 1);
}

/** With grey behind a file's own transparency, so that hidden colours affect nothing. */
function visible(photo) {
  const { data } = photo;
  let flat = data;
  for (let at = 0; at < data.length; at += 4) {
    if (data[at + 3] === 255) continue;
    if (flat === data) flat = data.slice();
    for (let c = 0; c < 3; c++) flat[at + c] = 128 + ((data[at + c] - 128) * data[at + 3]) / 255;
  }
  return { ...photo, data: flat };
}

/** An upright sRGB RGBA picture to its cutout, or to null if it has no subject. */
export async function cutOut(photo, networks) {
  const view = viewer(visible(photo));

  async function look(window) {
    const { alpha, confidence } = await networks.matting(view(window, SIZE, SIZE));
    return { matte: cleaned(alpha), window, confidence };
  }

  async function closerIfSmall(first) {
    const subject = subjectBox(first);
    const context = Math.round(CONTEXT * Math.max(subject.width, subject.height)) + 1;
    const window = within(grown(subject, context), frameOf(photo));
    const pixels = window.width * window.height;
    if (Math.min(pixels, SIZE ** 2) < WORTHWHILE_ZOOM ** 2 * pixels * density(first)) return first;
    const [second, expected] = [await look(window), matteOver(first, window, SIZE, SIZE)];
    // The first look chose the subject. The second only redraws its outline.
    const solid = mapped(expected, (level) => 255 * (level > 127));
    const [inside, outside] = [eroded, dilated].map((change) => blurred(change(solid, 31), 5).data);
    const matte = mapped(second.matte, (level, i) => clamp(level, inside[i], outside[i]));
    return overlap(second.matte, matte) < MIN_AGREEMENT ? first : { matte, window };
  }

  async function learnFilter(coarse) {
    const subject = subjectBox(coarse);
    const affordable = Math.sqrt(WORKING_PIXELS / (subject.width * subject.height));
    const zoom = Math.min(1, affordable, MAX_ENLARGEMENT * Math.sqrt(density(coarse)));
    let window = grown(subject, Math.ceil(MARGIN / zoom));
    const [width, height] = [window.width, window.height].map(
      (side) => Math.ceil((side * zoom) / EDGE_STRIDE) * EDGE_STRIDE,
    );
    // Pad rather than stretch, to keep the photo's own pixels.
    if (zoom === 1) window = box(window.left, window.top, window.left + width, window.top + height);
    const image = view(window, width, height);
    return { window, image, ...(await networks.edges(image, matteOver(coarse, window, width, height))) };
  }

  const first = await look(frameOf(photo));
  if (first.confidence < MIN_CONFIDENCE || !subjectBox(first)) return null;
  return applyFilter(photo, await learnFilter(await closerIfSmall(first)));
}
