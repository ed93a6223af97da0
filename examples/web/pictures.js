// Pictures, boxes and resampling, as in lift/imaging. A picture's channels are interleaved.

export function picture(width, height, channels, data = new Uint8ClampedArray(width * height * channels)) {
  return { width, height, channels, data };
}

function blankLike({ channels, data }, width, height) {
  return picture(width, height, channels, new data.constructor(width * height * channels));
}

/** A one-channel uint8 picture of `change(value, index)`. */
export function mapped({ width, height, data }, change) {
  const result = picture(width, height, 1);
  for (let i = 0; i < data.length; i++) result.data[i] = change(data[i], i);
  return result;
}

export const clamp = (value, low, high) => Math.min(Math.max(value, low), high);

/** `right` and `bottom` are one past the last pixel. */
export function box(left, top, right, bottom) {
  return { left, top, right, bottom, width: right - left, height: bottom - top };
}

export const frameOf = ({ width, height }) => box(0, 0, width, height);
export const grown = (a, margin) => box(a.left - margin, a.top - margin, a.right + margin, a.bottom + margin);
export const within = (a, b) =>
  box(Math.max(a.left, b.left), Math.max(a.top, b.top), Math.min(a.right, b.right), Math.min(a.bottom, b.bottom));

/** Fills `values` with the bilinear sample at (x, y), where the first pixel's centre is (0.5, 0.5). */
export function sample({ width, height, channels, data }, x, y, values) {
  const [u, v] = [clamp(x - 0.5, 0, width - 1), clamp(y - 0.5, 0, height - 1)];
  const [across, down] = [u - Math.floor(u), v - Math.floor(v)];
  const first = (Math.floor(v) * width + Math.floor(u)) * channels;
  const [right, below] = [across ? channels : 0, down ? width * channels : 0];
  for (let c = 0, at = first; c < channels; c++, at++) {
    const upper = data[at] + across * (data[at + right] - data[at]);
    const lower = data[at + below] + across * (data[at + below + right] - data[at + below]);
    values[c] = upper + down * (lower - upper);
  }
  return values;
}

// Levels are rounded as OpenCV rounds them, since a matte in doubt turns on the least change in the photo.
const snapped = (position) => Math.round(32 * position) / 32;
const halvesUp = ({ data }) => (data instanceof Uint8ClampedArray ? 1 / 4096 : 0);

/** The part `area` of a picture, in its own pixels, at another size. */
export function resampled(source, area, width, height) {
  const [result, nudge] = [blankLike(source, width, height), halvesUp(source)];
  const [stepX, stepY, values] = [area.width / width, area.height / height, new Float32Array(source.channels)];
  for (let y = 0, at = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      sample(source, snapped(area.left + (x + 0.5) * stepX), snapped(area.top + (y + 0.5) * stepY), values);
      for (let c = 0; c < values.length; c++) result.data[at++] = values[c] + nudge;
    }
  }
  return result;
}

export const resized = (source, width, height) => resampled(source, frameOf(source), width, height);

/** The mean of each block of pixels. */
function reduced(source, across, down) {
  const { width, channels, data } = source;
  const result = blankLike(source, Math.floor(width / across), Math.floor(source.height / down));
  const nudge = across === 2 && down === 2 ? halvesUp(source) : 0;
  for (let y = 0, at = 0; y < result.height; y++) {
    for (let x = 0; x < result.width; x++) {
      for (let c = 0; c < channels; c++) {
        let sum = 0;
        for (let row = y * down; row < (y + 1) * down; row++) {
          for (let column = x * across; column < (x + 1) * across; column++) {
            sum += data[(row * width + column) * channels + c];
          }
        }
        result.data[at++] = sum / (across * down) + nudge;
      }
    }
  }
  return result;
}

/** Gives `view(area, width, height)`: a part of the photo at any size, without aliasing. */
export function viewer(photo) {
  const halvings = [photo];
  return (area, width, height) => {
    const steps = [area.width / width, area.height / height];
    const times = Math.max(Math.floor(Math.log2(Math.min(...steps, photo.width, photo.height))), 0);
    while (halvings.length <= times) halvings.push(reduced(halvings.at(-1), 2, 2));
    const [across, down] = steps.map((step) => Math.ceil(step / 2 ** times / 2));
    const inHalving = box(...[area.left, area.top, area.right, area.bottom].map((side) => side / 2 ** times));
    const larger = resampled(halvings[times], inHalving, width * across, height * down);
    return across * down > 1 ? reduced(larger, across, down) : larger;
  };
}

/** Folds a square of `side` around each pixel with `join`, a row and then a column at a time. */
function filtered(source, side, join, scale = 1) {
  const { width, height, channels } = source;
  const reach = side >> 1;
  const along = (data, stride, length, result) => {
    for (let i = 0; i < data.length; i++) {
      const place = Math.floor(i / stride) % length;
      let value = data[i];
      for (let step = 1; step <= reach; step++) {
        value = join(value, data[i - Math.min(step, place) * stride]);
        value = join(value, data[i + Math.min(step, length - 1 - place) * stride]);
      }
      result[i] = value * scale;
    }
    return result;
  };
  const result = blankLike(source, width, height);
  along(
    along(source.data, channels, width, new Float32Array(source.data.length)),
    width * channels,
    height,
    result.data,
  );
  return result;
}

export const dilated = (source, side) => filtered(source, side, Math.max);
export const eroded = (source, side) => filtered(source, side, Math.min);
export const blurred = (source, side) => filtered(source, side, (sum, value) => sum + value, 1 / side);
