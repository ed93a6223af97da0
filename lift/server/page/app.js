// The page's state: a photo, the selections made on it, and how the cutout is finished.

import { KeptPhoto } from "./api.js";
import { Stage } from "./stage.js";

const byId = (id) => document.getElementById(id);
const MAIN_SUBJECT = { points: [], box: null, withMain: true };
const NO_SUBJECT = 422;

let photo = null;
let backdrop = null;
let selections = [];
let cutout = null;
// Answers can arrive out of order; only the one to the latest question is shown.
let latestQuestion = 0;
let latestUpload = 0;

const selection = () => selections.at(-1) ?? MAIN_SUBJECT;
const isFramed = () => byId("sticker").checked || byId("crop").checked;
const stage = new Stage(byId("stage"), { onTouch: touch, onBox: (box) => select({ points: [], box }), onReset: reset });

function tell(message, isError = false) {
  byId("status").textContent = message;
  byId("status").classList.toggle("error", isError);
}

const complain = (file, error) => tell(`${file.name}: ${error.message.replace("image data: ", "")}`, true);

function display(image, blob) {
  URL.revokeObjectURL(image.src);
  image.src = URL.createObjectURL(blob);
  return image.decode().catch(() => {});
}

function options() {
  const { points, box, withMain = false } = selection();
  const size = [photo.width, photo.height];
  const pixel = (share, axis) => Math.min(Math.floor(share * size[axis]), size[axis] - 1);
  const background = { colour: byId("colour").value, picture: "" }[byId("backdrop").value] ?? byId("backdrop").value;
  return [
    ...points.map(({ at, isIncluded }) => [isIncluded ? "at" : "not_at", at.map(pixel).join()]),
    ...(box ? [["box", box.map((share, side) => share * size[side % 2]).join()]] : []),
    ["with_main", withMain],
    ...(background ? [["background", background]] : []),
    ...["sticker", "shadow", "crop"].map((name) => [name, byId(name).checked]),
  ];
}

function show(blob) {
  cutout = blob;
  const image = byId("cutout");
  const { classList } = stage.element;
  image.hidden = byId("copy").disabled = byId("download").disabled = !blob;
  classList.toggle("lifted", !!blob);
  classList.toggle("framed", !!blob && isFramed());
  stage.fit(blob ? image.naturalWidth / image.naturalHeight : photo.width / photo.height);
  stage.element.ariaBusy = false;
}

async function refresh() {
  const question = ++latestQuestion;
  stage.draw(selection());
  stage.element.ariaBusy = true;
  byId("undo").disabled = byId("reset").disabled = !selections.length;
  byId("copy").disabled = byId("download").disabled = true;
  try {
    const blob = await photo.cutout(options(), byId("backdrop").value === "picture" ? backdrop : null);
    if (question === latestQuestion) await display(byId("cutout"), blob);
    if (question !== latestQuestion) return;
    show(blob);
    tell(isFramed() ? "Turn off Sticker and Crop to pick again." : "Lifted. Click a subject to pick it, or drag a box.");
  } catch (error) {
    if (question !== latestQuestion) return;
    show(null);
    if (error.status !== NO_SUBJECT) tell(error.message, true);
    else if (selections.length) tell("Nothing to lift there. Try another spot, or drag a box.");
    else tell("No subject found. Click what you want to lift.");
  }
}

function select(next) {
  selections.push(next);
  refresh();
}

function reset() {
  selections = [];
  refresh();
}

function touch(at, event) {
  const mode = event.shiftKey ? "add" : event.altKey ? "remove" : document.querySelector("[name=mode]:checked").value;
  const before = mode === "pick" ? { points: [] } : selection();
  select({ ...before, points: [...before.points, { at, isIncluded: mode !== "remove" }] });
}

async function open(file) {
  if (!file) return;
  const upload = ++latestUpload;
  tell("Lifting…");
  try {
    const next = await new KeptPhoto(file).send();
    const preview = await next.preview();
    if (upload !== latestUpload) return next.forget();
    photo?.forget();
    photo = next;
    display(byId("photo"), preview);
  } catch (error) {
    return complain(file, error);
  }
  byId("name").textContent = file.name;
  byId("welcome").hidden = true;
  byId("viewport").hidden = byId("tools").hidden = false;
  stage.zoom = 1;
  show(null);
  reset();
}

// Resetting the input lets the same file be chosen twice.
function whenChosen(input, use) {
  input.onchange = () => {
    use(input.files[0]);
    input.value = "";
  };
}

whenChosen(byId("file"), open);
whenChosen(byId("backdrop-file"), async (file) => {
  try {
    const next = await new KeptPhoto(file).send();
    backdrop?.forget();
    backdrop = next;
    refresh();
  } catch (error) {
    complain(file, error);
  }
});
byId("open").onclick = byId("welcome").onclick = () => byId("file").click();
document.onpaste = (event) => open(event.clipboardData.files[0]);
document.ondragover = (event) => event.preventDefault();
document.ondrop = (event) => {
  event.preventDefault();
  open(event.dataTransfer.files[0]);
};
window.onpagehide = () => [photo, backdrop].forEach((kept) => kept?.forget());

byId("backdrop").onchange = ({ target }) => {
  byId("colour").hidden = target.value !== "colour";
  if (target.value === "picture") byId("backdrop-file").click();
  refresh();
};
for (const id of ["colour", "sticker", "shadow", "crop"]) byId(id).onchange = refresh;
byId("reset").onclick = reset;
byId("undo").onclick = () => {
  selections.pop();
  refresh();
};
byId("zoom-in").onclick = () => stage.zoomBy(2);
byId("zoom-out").onclick = () => stage.zoomBy(0.5);

byId("download").onclick = () => {
  Object.assign(document.createElement("a"), { href: byId("cutout").src, download: cutout.name }).click();
};
byId("copy").onclick = async () => {
  try {
    await navigator.clipboard.write([new ClipboardItem({ "image/png": cutout })]);
    tell("Copied at full size.");
  } catch {
    tell("The browser did not allow copying. Use Download instead.", true);
  }
};
