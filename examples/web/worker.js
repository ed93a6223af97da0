// A file in, a PNG out, away from the page's thread.

import { cutOut } from "./lift.js";
import { loadNetworks } from "./networks.js";
import { picture } from "./pictures.js";

const loading = loadNetworks(new URLSearchParams(location.search).get("device"));
// One photo at a time: a session cannot run twice at once.
let queue = loading.catch((error) => postMessage({ error: error.message }));
let latestId;

/** The browser stands the photo upright and converts it to sRGB. */
async function decoded(file) {
  const bitmap = await createImageBitmap(file).catch(() => {
    throw new Error("this browser cannot read it as a picture");
  });
  const context = new OffscreenCanvas(bitmap.width, bitmap.height).getContext("2d", { willReadFrequently: true });
  context.drawImage(bitmap, 0, 0);
  bitmap.close();
  return context;
}

async function lifted(file) {
  const networks = await loading;
  const context = await decoded(file);
  const { width, height } = context.canvas;
  const cutout = await cutOut(picture(width, height, 4, context.getImageData(0, 0, width, height).data), networks);
  if (!cutout) throw new Error("no subject found");
  context.putImageData(new ImageData(cutout.data, width), 0, 0);
  return { png: await context.canvas.convertToBlob(), size: [width, height], device: networks.device };
}

self.onmessage = ({ data: { id, file } }) => {
  latestId = id;
  queue = queue.then(async () => {
    if (id !== latestId) return;
    postMessage({
      id,
      ...(await lifted(file).catch((error) => ({ error: `${file.name}: ${error.message ?? error}` }))),
    });
  });
};
