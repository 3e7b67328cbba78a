import { byId } from "./dom.js";
import { act } from "./server.js";

const box = byId("command");
const failure = byId("failure");

let thread;

// What is typed next goes under this message or, with none, to the direct messages with the app.
export function chooseThread(message) {
  thread = message && { channel: message.channel, ts: message.ts };
  byId("thread").hidden = !thread;
  if (!thread) return;
  // In a channel, the app hears only what mentions it.
  if (!thread.channel.startsWith("D") && !box.value.includes("@assent")) box.value = `@assent ${box.value}`;
  box.focus();
}

export async function send() {
  const text = box.value.trim();
  const isCommand = text.startsWith("/");
  if (isCommand && !/^\/assent( |$)/.test(text)) {
    failure.textContent = "The only command here is the app's. Start with /assent.";
    return;
  }
  if (!text || !(await act(isCommand ? "command" : "say", isCommand ? { text } : { text, ...thread }, failure))) return;
  if (box.value.trim() === text) box.value = "";
  chooseThread(undefined);
}

byId("leave-thread").addEventListener("click", () => chooseThread(undefined));
