import { el } from "./dom.js";

// The names of users, groups and channels, by id.
export const names = new Map();

const entities = { "&amp;": "&", "&lt;": "<", "&gt;": ">" };
const unescape = (text) => text.replace(/&(amp|lt|gt);/g, (entity) => entities[entity]);

const mention = (sign, id) => el("span", { class: "mention" }, sign + (names.get(id) ?? id));

export function link(address, content) {
  if (!/^(https?:|mailto:)/i.test(address)) return content;
  return el("a", { href: address, target: address.startsWith(location.origin) ? null : "_blank", rel: "noreferrer" }, content);
}

export const clock = (date) => date.toLocaleTimeString([], { hour: "numeric", minute: "2-digit" });

function ago(date) {
  const seconds = (date - Date.now()) / 1000;
  const units = [["day", 86400], ["hour", 3600], ["minute", 60]];
  const [unit, size] = units.find(([, span]) => Math.abs(seconds) >= span) ?? ["second", 1];
  return new Intl.RelativeTimeFormat().format(Math.round(seconds / size), unit);
}

function nearDay(date) {
  const midnight = (d) => new Date(d).setHours(0, 0, 0, 0);
  const days = Math.round((midnight(date) - midnight(Date.now())) / 86400000);
  return ["yesterday", "today", "tomorrow"][days + 1];
}

function dateToken(date, token) {
  const day = (options) => date.toLocaleDateString([], { year: "numeric", day: "numeric", ...options });
  if (token.endsWith("_pretty")) return nearDay(date) ?? dateToken(date, token.slice(0, -"_pretty".length));
  switch (token) {
    case "date": return day({ month: "long" });
    case "date_short": return day({ month: "short" });
    case "date_long": return day({ month: "long", weekday: "long" });
    case "date_num": return date.toLocaleDateString("sv");
    case "time": return clock(date);
    case "time_secs": return date.toLocaleTimeString();
    case "ago": return ago(date);
    default: return `{${token}}`;
  }
}

function formatDate(seconds, format, fallback, address) {
  const date = new Date(seconds * 1000);
  if (Number.isNaN(date.getTime()) || !format) return fallback;
  const text = format.replace(/\{(\w+)\}/g, (_, token) => dateToken(date, token));
  return link(address ?? "", el("time", { datetime: date.toISOString() }, text));
}

function bracketed(inside) {
  const [target, ...rest] = unescape(inside).split("|");
  const label = rest.join("|");
  const [command, ...args] = target.split("^");
  if (command === "!date") return formatDate(Number(args[0]), args[1], label, args[2]);
  if (command === "!subteam") return mention("@", args[0]);
  if (/^[@!]/.test(target)) return mention("@", target.slice(1));
  if (target.startsWith("#")) return mention("#", label || target.slice(1));
  return link(target, label || target);
}

const emphasis = { "*": "strong", _: "em", "~": "s" };
const markup = /```\n?([^]+?)```|`([^`\n]+)`|<([^<>\n]+)>|(?<=^|[\s\p{P}\p{S}])([*_~])((?:<[^<>\n]+>|(?!\4)[^\n<])+)\4(?=$|[\s\p{P}\p{S}])|^&gt; ?(.*)\n?/gmu;

export function mrkdwn(text) {
  const parts = [];
  let rest = 0;
  for (const match of text.matchAll(markup)) {
    const [whole, fenced, code, angled, mark, marked, quoted] = match;
    parts.push(unescape(text.slice(rest, match.index)));
    if (fenced) parts.push(el("pre", {}, unescape(fenced)));
    else if (code) parts.push(el("code", {}, unescape(code)));
    else if (angled) parts.push(bracketed(angled));
    else if (mark) parts.push(el(emphasis[mark], {}, mrkdwn(marked)));
    else parts.push(el("blockquote", {}, mrkdwn(quoted)));
    rest = match.index + whole.length;
  }
  return [...parts, unescape(text.slice(rest))];
}

export const textObject = (object) => object && (object.type === "mrkdwn" ? mrkdwn(object.text) : object.text);

const styles = { bold: "strong", italic: "em", strike: "s", code: "code" };

function richSpan(span) {
  const content = {
    text: () => span.text,
    user: () => mention("@", span.user_id),
    link: () => link(span.url, span.text ?? span.url),
    date: () => formatDate(span.timestamp, span.format, span.fallback, span.url),
    emoji: () => `:${span.name}:`,
  }[span.type]();
  return Object.entries(styles).reduce((inner, [name, tag]) => (span.style?.[name] ? el(tag, {}, inner) : inner), content);
}

export function richPart(part) {
  if (part.type === "rich_text_list") {
    const items = part.elements.map((item) => el("li", {}, item.elements.map(richSpan)));
    const list = el(part.style === "ordered" ? "ol" : "ul", { start: (part.offset ?? 0) + 1 }, items);
    list.style.marginLeft = `${part.indent ?? 0}em`;
    return list;
  }
  const tag = { rich_text_section: "div", rich_text_quote: "blockquote", rich_text_preformatted: "pre" }[part.type];
  return el(tag, {}, part.elements.map(richSpan));
}
