import { drawBlocks } from "./blocks.js";
import { byId, redraw } from "./dom.js";
import { act, entriesFor, surfaceAt } from "./server.js";

const dialog = byId("modal");
const body = byId("modal-body");
const failure = byId("modal-failure");

let view;
let errors = {};
let submitting = false;

// The server owns the stack of views, so the dialog opens and closes only here.
export function showModal(next) {
  const isNew = next?.id !== view?.id;
  if (next?.hash !== view?.hash) errors = {};
  view = next;
  if (!view) {
    dialog.close();
    return;
  }
  byId("modal-title").textContent = view.title.text;
  byId("modal-close").textContent = view.close?.text ?? (view.submit ? "Cancel" : "Close");
  byId("modal-submit").textContent = view.submit?.text ?? "";
  byId("modal-submit").hidden = !view.submit;
  redraw(body, view.hash + JSON.stringify(errors), () =>
    drawBlocks(view.blocks, { ...surfaceAt({ view_id: view.id }, failure), errors }));
  if (!dialog.open) dialog.showModal();
  if (isNew) {
    failure.textContent = "";
    body.scrollTop = 0;
    (body.querySelector("input, textarea") ?? body).focus();
  }
}

async function dismiss() {
  if (view && !(await act("dismiss", { view_id: view.id }, byId("failure")))) showModal(undefined);
}

async function submit() {
  if (submitting || !view?.submit) return;
  const { id } = view;
  submitting = true;
  const reply = await act("submit", { view_id: id, entries: entriesFor(id) }, failure);
  submitting = false;
  if (!reply?.errors || view?.id !== id) return;
  errors = reply.errors;
  showModal(view);
  body.querySelector("[aria-invalid]:not(fieldset), [aria-invalid] input")?.focus();
}

const instead = (action) => (event) => {
  event.preventDefault();
  action();
};

byId("modal-close").addEventListener("click", dismiss);
dialog.addEventListener("cancel", instead(dismiss));
dialog.addEventListener("submit", instead(submit));
