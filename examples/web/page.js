// The page: hands each photo to the worker, and shows what comes back.

const [message, chooser, download] = ["status", "file", "download"].map((id) => document.getElementById(id));
// The page's query goes along, so that ?device=wasm or ?device=webgpu names the device.
const worker = new Worker(`worker.js${location.search}`, { type: "module" });
let latest = { id: 0 };
let shownUrl = "";

function show(state, text, picture) {
  document.body.dataset.state = state;
  message.textContent = text;
  download.hidden = state !== "done";
  if (!picture) return;
  URL.revokeObjectURL(shownUrl);
  shownUrl = download.href = URL.createObjectURL(picture);
  for (const image of document.images) image.src = shownUrl;
}

function lift(file) {
  if (!file) return;
  latest = { id: latest.id + 1, file, started: performance.now() };
  show("working", `Lifting ${file.name}…`, file);
  worker.postMessage(latest);
}

worker.onmessage = ({ data: { id, png, size, device, error } }) => {
  if (id !== undefined && id !== latest.id) return;
  if (error) return show("failed", error);
  const seconds = (performance.now() - latest.started) / 1000;
  download.download = `${latest.file.name.replace(/\.[^.]*$/, "")}-cutout.png`;
  download.dataset.seconds = seconds;
  show("done", `${size.join(" × ")} in ${seconds.toFixed(1)} s, with ${device}`, png);
};
worker.onerror = () => show("failed", "The page's scripts did not load.");

document.getElementById("choose").onclick = () => chooser.click();
chooser.onchange = () => {
  lift(chooser.files[0]);
  chooser.value = "";
};
document.onpaste = (event) => lift(event.clipboardData.files[0]);
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  lift(event.dataTransfer.files[0]);
};
