import { choose, el } from "./dom.js";
import { richPart, textObject } from "./text.js";

// A surface is the message or view being drawn:
//   entries  what the person has typed and ticked, which outlives a redraw
//   errors   field errors, by block_id
//   tap      sends a use of one control to the app
export function drawBlocks(blocks, surface) {
  return blocks.map((block) => el("div", { class: `block ${block.type}` }, kinds[block.type](block, surface)));
}

const kinds = {
  divider: () => el("hr"),
  header: (block) => el("h3", {}, block.text.text),
  context: (block) => block.elements.map((text) => el("span", {}, textObject(text))),
  rich_text: (block) => block.elements.map(richPart),
  actions: (block, surface) => block.elements.map((element) => control(element, block, surface)),
  section: (block, surface) => [
    el("div", { class: "text" },
      textObject(block.text),
      block.fields && el("div", { class: "fields" }, block.fields.map((field) => el("div", {}, textObject(field))))),
    block.accessory && control(block.accessory, block, surface),
  ],
  input,
};

let lastID = 0;
const newID = () => `field-${++lastID}`;
const keyOf = (element, block) => `${block.block_id}/${element.action_id}`;

function control(element, block, surface) {
  const tap = async (value) => {
    if (element.confirm && !(await confirmed(element.confirm))) return false;
    surface.tap({ block_id: block.block_id, action_id: element.action_id, value });
    return true;
  };
  if (element.type === "checkboxes") {
    return el("fieldset", { "aria-label": "Options" }, checkboxes(element, block, surface, tap));
  }
  // Known by its value, so a redraw never moves the focus to another item's button.
  const key = `${element.action_id}=${element.value ?? element.options?.[0].value ?? block.block_id}`;
  const common = { type: "button", "data-action": element.action_id, "data-key": key };
  if (element.type === "overflow") {
    const click = async () => {
      const value = await chooseOption(element.options);
      if (value) tap(value);
    };
    return el("button", { ...common, class: "overflow", "aria-label": "More options", "aria-haspopup": "dialog", click }, "⋯");
  }
  const click = async () => {
    if ((await tap(element.value ?? "")) && /^https?:/i.test(element.url ?? "")) window.open(element.url, "_blank", "noreferrer");
  };
  return el("button", { ...common, class: element.style, "aria-label": element.accessibility_label, click }, element.text.text);
}

function confirmed(confirm) {
  return choose({
    kind: "confirm",
    title: confirm.title.text,
    body: textObject(confirm.text),
    choices: [
      { value: "", content: confirm.deny.text },
      { value: "yes", content: confirm.confirm.text, style: confirm.style ?? "primary" },
    ],
  });
}

const optionText = (option) => el("span", {},
  textObject(option.text),
  option.description && el("small", {}, textObject(option.description)));

function chooseOption(options) {
  const choices = options.map((option) => ({ value: option.value, content: optionText(option) }));
  return choose({ kind: "menu", title: "More options", choices: [...choices, { value: "", content: "Cancel", style: "quiet" }] });
}

function checkboxes(element, block, surface, tap) {
  const key = keyOf(element, block);
  const ticked = surface.entries[key]?.ticked ?? (element.initial_options ?? []).map((option) => option.value);
  const remember = () => {
    surface.entries[key] = { ticked: boxes.filter((box) => box.checked).map((box) => box.value) };
  };
  const change = async ({ target }) => {
    remember();
    if (tap && !(await tap())) {
      target.checked = !target.checked;
      remember();
    }
  };
  const boxes = element.options.map(({ value }) =>
    el("input", { type: "checkbox", value, checked: ticked.includes(value), "data-key": `${key}/${value}`, change }));
  return element.options.map((option, i) => el("label", { class: "checkbox" }, boxes[i], optionText(option)));
}

function input(block, surface) {
  const { element } = block;
  const id = newID();
  const error = surface.errors?.[block.block_id];
  const title = [block.label.text, block.optional && el("span", { class: "optional" }, " (optional)")];
  const described = { id, "aria-describedby": `${id}-notes`, "aria-invalid": error && "true" };
  const notes = el("div", { id: `${id}-notes` },
    error && el("p", { class: "error", role: "alert" }, error),
    block.hint && el("small", {}, block.hint.text));
  if (element.type === "checkboxes") {
    return [el("fieldset", described, el("legend", {}, title), checkboxes(element, block, surface)), notes];
  }
  const key = keyOf(element, block);
  const field = el(element.multiline ? "textarea" : "input", {
    ...described,
    "data-key": key,
    rows: element.multiline && "4",
    placeholder: element.placeholder?.text,
    required: !block.optional,
    inputmode: element.type === "number_input" && "decimal",
    autocomplete: "off",
    input: () => { surface.entries[key] = { text: field.value }; },
  });
  field.value = surface.entries[key]?.text ?? element.initial_value ?? "";
  return [el("label", { for: id }, title), field, notes];
}
