// From the network's raw alpha to a matte, as in lift/matting/clean.py.

import { blurred, dilated, mapped } from "./pictures.js";

const HAZE = 0.02;
const [JOINED, SURE] = [64, 250];
const [SPECK_SHARE, SURE_SHARE] = [0.02, 0.1];
const FRINGE = 13;

/** Each pixel's piece of a mask, counted from 1, and how many there are. Corners join. */
function piecesOf({ width, height, data }) {
  const pieces = new Int32Array(data.length);
  let count = 0;
  for (let seed = 0; seed < data.length; seed++) {
    if (!data[seed] || pieces[seed]) continue;
    pieces[seed] = ++count;
    for (const open = [seed]; open.length; ) {
      const at = open.pop();
      const [x, y] = [at % width, Math.floor(at / width)];
      for (let row = Math.max(y - 1, 0); row <= Math.min(y + 1, height - 1); row++) {
        for (let column = Math.max(x - 1, 0); column <= Math.min(x + 1, width - 1); column++) {
          const next = row * width + column;
          if (!data[next] || pieces[next]) continue;
          pieces[next] = count;
          open.push(next);
        }
      }
    }
  }
  return { pieces, count };
}

/** Drops haze, and keeps the pieces that are large or sure, each with its faint fringe. */
export function cleaned(alpha) {
  const matte = mapped(alpha, (value) => (255 * (value - HAZE)) / (1 - 2 * HAZE));
  const joined = mapped(matte, (level) => level > JOINED);
  const { pieces, count } = piecesOf(dilated(joined, 3));
  const [solid, sure] = [127, SURE].map((least) => {
    const areas = new Int32Array(count + 1);
    for (let i = 0; i < pieces.length; i++) areas[pieces[i]] += matte.data[i] > least;
    return areas;
  });
  const largest = solid.reduce((most, area) => Math.max(most, area));
  const isKept = (piece) => solid[piece] > SPECK_SHARE * largest || sure[piece] > SURE_SHARE * solid[piece];
  const kept = mapped(matte, (_, i) => 255 * isKept(pieces[i]));
  const fringed = blurred(dilated(kept, FRINGE), 5);
  return mapped(matte, (level, i) => (level * fringed.data[i]) / 255);
}
