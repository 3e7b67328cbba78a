import { drawBlocks } from "./blocks.js";
import { chooseThread, send } from "./composer.js";
import { byId, el, redraw } from "./dom.js";
import { scrollToLatest, showMessages } from "./feed.js";
import { showModal } from "./modal.js";
import { act, listen, session, surfaceAt } from "./server.js";
import { names } from "./text.js";

const failure = byId("failure");
const picker = byId("user");
const tabs = ["messages", "home"];

function show(state) {
  session.user = state.user;
  for (const [id, name] of Object.entries(state.names)) names.set(id, name);
  showBanner(state.banner);
  setStatus(state.connected ? "" : "The app is not connected");

  const users = [...new Set([...state.users, state.user])];
  redraw(picker, users.join(), () =>
    users.map((id) => el("option", { value: id, selected: id === state.user }, names.get(id) ?? id)));
  showMessages(state.messages);
  showHome(state.home);
  showModal(state.modal);
}

// The first line is a standing label. The rest says what to try next, and is repeated over a form, which hides the banner.
function showBanner(text) {
  const [label, ...rest] = text.split("\n");
  const hint = rest.join(" ");
  byId("banner").hidden = !text;
  redraw(byId("banner"), text, () => [el("span", {}, label), hint && el("strong", {}, hint)]);
  redraw(byId("modal-hint"), hint, () => hint);
}

function setStatus(text) {
  if (byId("status").textContent !== text) byId("status").textContent = text;
}

function showHome(home) {
  redraw(byId("home"), home?.hash ?? "", () => home
    ? drawBlocks(home.blocks, surfaceAt({ view_id: home.id }, failure))
    : el("p", { class: "empty" }, "The app has not published a Home tab for you."));
}

function openTab(chosen) {
  for (const tab of tabs) {
    byId(`tab-${tab}`).setAttribute("aria-selected", tab === chosen);
    byId(tab).hidden = tab !== chosen;
  }
  if (chosen === "messages") {
    scrollToLatest();
  } else {
    window.scrollTo(0, 0);
    act("home", {}, failure);
  }
}

function connect() {
  listen(show, () => setStatus("The local server has stopped"));
}

tabs.forEach((tab, i) => {
  const other = tabs[1 - i];
  byId(`tab-${tab}`).addEventListener("click", () => openTab(tab));
  byId(`tab-${tab}`).addEventListener("keydown", ({ key }) => {
    if (key !== "ArrowLeft" && key !== "ArrowRight") return;
    byId(`tab-${other}`).focus();
    openTab(other);
  });
});

picker.addEventListener("change", () => {
  session.user = picker.value;
  history.replaceState(null, "", `?user=${session.user}`);
  showMessages([]); // what the last user ticked is not this one's
  chooseThread(undefined);
  connect();
  if (!byId("home").hidden) openTab("home");
});

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  if (byId("messages").hidden || byId("thread").hidden) openTab("messages");
  send();
});

// A permalink may be followed from the Home tab.
window.addEventListener("hashchange", () => {
  const article = byId(location.hash.slice(1));
  if (!article) return;
  openTab("messages");
  article.focus();
});

connect();
