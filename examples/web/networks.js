// lift's two networks in onnxruntime-web, as functions from pictures to pictures.

import { picture } from "./pictures.js";

const LIBRARY = "./node_modules/onnxruntime-web/dist/";
const MODELS = "./models/";
const DEVICE_NAMES = { webgpu: "WebGPU", wasm: "WebAssembly" };
// The models in lift's wheel store their largest weights in 8 bits. This has them widened once, not on every run.
const WIDEN_ON_LOADING = { session: { disable_quant_qdq: "1" } };

async function hasGpu() {
  const adapter = await navigator.gpu?.requestAdapter().catch(() => null);
  return Boolean(adapter && !adapter.info?.isFallbackAdapter);
}

async function modelFile(name) {
  const response = await fetch(new URL(MODELS + name, import.meta.url));
  if (!response.ok) throw new Error(`${MODELS}${name} is missing: copy lift/weights, or an export, to ${MODELS}`);
  return new Uint8Array(await response.arrayBuffer());
}

function toPlanes({ width, height, channels, data }, count, scale) {
  const area = width * height;
  const planes = new Float32Array(count * area);
  for (let c = 0; c < count; c++) for (let i = 0; i < area; i++) planes[c * area + i] = data[i * channels + c] * scale;
  return ["float32", planes, [1, count, height, width]];
}

function fromPlanes({ data, dims: [, channels, height, width] }) {
  const area = width * height;
  const values = new Float32Array(data.length);
  for (let c = 0; c < channels; c++) for (let i = 0; i < area; i++) values[i * channels + c] = data[c * area + i];
  return picture(width, height, channels, values);
}

async function loadOn(device, files) {
  const ort = await import(`${LIBRARY}ort.${device}.min.mjs`).catch(() => {
    throw new Error(`onnxruntime-web is missing from ${LIBRARY}: run npm install`);
  });
  const open = (file) => ort.InferenceSession.create(file, { executionProviders: [device], extra: WIDEN_ON_LOADING });
  const [matting, edges] = [await open(files[0]), await open(files[1])];
  const colours = (image) => new ort.Tensor(...toPlanes(image, 3, 1));
  return {
    device: DEVICE_NAMES[device],
    async matting(image) {
      const { alpha, confidence } = await matting.run({ image: colours(image) }, ["alpha", "confidence"]);
      return { alpha: fromPlanes(alpha), confidence: confidence.data[0] };
    },
    async edges(image, matte) {
      const outputs = await edges.run({
        image: colours(image),
        coarse: new ort.Tensor(...toPlanes(matte, 1, 1 / 255)),
      });
      return { base: fromPlanes(outputs.base), coefficients: fromPlanes(outputs.coefficients) };
    },
  };
}

/** On the named device, "webgpu" or "wasm"; or with none named, on a GPU if there is one and it starts. */
export async function loadNetworks(device) {
  if (device && !Object.hasOwn(DEVICE_NAMES, device)) throw new Error("device must be webgpu or wasm");
  const files = await Promise.all(["lift.onnx", "edges.onnx"].map(modelFile));
  if (device || !(await hasGpu())) return loadOn(device || "wasm", files);
  return loadOn("webgpu", files).catch(() => loadOn("wasm", files));
}
