import { drawBlocks } from "./blocks.js";
import { chooseThread } from "./composer.js";
import { byId, el, redraw } from "./dom.js";
import { surfaceAt } from "./server.js";
import { clock, mrkdwn, names } from "./text.js";

const feed = byId("feed");
const header = document.querySelector("header");
const page = document.documentElement;

// Goes to the end, but not past the top of a message that still waits for an answer.
export function scrollToLatest(among = feed.children) {
  page.scrollTop = page.scrollHeight;
  const waiting = [...among].find((article) => article.querySelector("button.primary"));
  const covered = waiting ? header.offsetHeight - waiting.getBoundingClientRect().top : 0;
  if (covered > 0) page.scrollTop -= covered;
}

// Whatever gets the focus must not end up under the header, which grows with the banner.
new ResizeObserver(() => { page.style.scrollPaddingTop = `${header.offsetHeight + 8}px`; }).observe(header);

// Only what changed is touched, so the focus and any selection stay where they are.
export function showMessages(messages) {
  const following = (feed.lastElementChild?.getBoundingClientRect().top ?? 0) < page.clientHeight;
  const passed = new Set([...feed.children].filter((article) => article.getBoundingClientRect().bottom < header.offsetHeight));
  const stale = new Set(feed.children);
  const threadOf = (message) => message.thread_ts ?? message.ts;
  let previous;
  let added = false;
  for (const message of messages.toSorted((a, b) => threadOf(a).localeCompare(threadOf(b)))) {
    const id = `p${message.ts.replace(".", "")}`;
    let article = byId(id);
    if (!article) {
      article = el("article", { id, "data-ts": message.ts, tabindex: "-1" });
      article.classList.toggle("reply", Boolean(message.thread_ts));
      article.classList.toggle("private", message.private);
      if (previous) previous.after(article);
      else feed.prepend(article);
      added = true;
    }
    redraw(article, String(message.edits), () => drawMessage(message));
    stale.delete(article);
    previous = article;
  }
  stale.forEach((article) => article.remove());
  byId("no-messages").hidden = messages.length > 0;
  if (added && following && !byId("messages").hidden) scrollToLatest([...feed.children].filter((article) => !passed.has(article)));
}

function drawMessage(message) {
  const { channel, ts } = message;
  const place = channel.startsWith("D") ? "Direct message" : `#${names.get(channel)}`;
  const writer = names.get(message.user) ?? message.user;
  return [
    el("div", { class: "byline" },
      el("span", { class: "avatar", "aria-hidden": "true" }, writer[0]),
      el("strong", {}, writer),
      el("span", {}, message.thread_ts ? `Reply in ${place}` : place),
      el("time", {}, clock(new Date(ts * 1000))),
      message.private && el("em", {}, "Only visible to you"),
      !message.private && !message.thread_ts && threadButton(message)),
    message.blocks
      ? drawBlocks(message.blocks, surfaceAt({ channel, ts }, byId("failure")))
      : el("div", { class: "block" }, mrkdwn(message.text)),
  ];
}

function threadButton(message) {
  const button = el("button", { type: "button", class: "thread" }, "Write in thread");
  button.addEventListener("click", () => chooseThread(message));
  return button;
}
