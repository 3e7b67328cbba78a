export const byId = (id) => document.getElementById(id);

// Strings among the children become text nodes, so nothing is ever parsed as HTML.
export function el(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value === true) node.setAttribute(name, "");
    else if (value !== false && value != null) node.setAttribute(name, value);
  }
  node.append(...children.flat(Infinity).filter(Boolean));
  return node;
}

// Redraws a container if its version has changed, keeping the focus and the caret.
export function redraw(container, version, draw) {
  if (container.dataset.version === version) return;
  container.dataset.version = version;
  const focused = container.contains(document.activeElement) && document.activeElement;
  container.replaceChildren(...[draw()].flat(Infinity).filter(Boolean));
  if (!focused) return;
  const key = focused.dataset.key;
  const again = key && container.querySelector(`[data-key="${CSS.escape(key)}"]`);
  (again || container).focus({ preventScroll: true });
  if (again && focused.selectionStart != null) {
    again.setSelectionRange?.(focused.selectionStart, focused.selectionEnd);
  }
}

// Shows a small dialog, and resolves to the value of the button that closed it.
export function choose({ kind, title, body, choices }) {
  return new Promise((resolve) => {
    const buttons = choices.map(({ value, style, content }) =>
      el("button", { class: style, value, click: () => dialog.close(value) }, content));
    const dialog = el("dialog", { class: kind, "aria-label": title },
      el("h2", {}, title),
      body && el("div", { class: "body" }, body),
      el("div", { class: "buttons" }, buttons));
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue);
    });
    document.body.append(dialog);
    dialog.showModal();
  });
}
