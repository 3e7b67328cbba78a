// Who the page is acting as. The server picks the first user when this is empty.
export const session = { user: new URLSearchParams(location.search).get("user") ?? "" };

const drafts = new Map();

// What this user has typed and ticked in one message or view.
export function entriesFor(id) {
  const key = `${session.user} ${id}`;
  if (!drafts.has(key)) drafts.set(key, {});
  return drafts.get(key);
}

// Sends something the person did. A failure is written into alert, and gives null.
export async function act(verb, details, alert) {
  alert.textContent = "";
  try {
    const response = await fetch(`/act/${verb}`, {
      method: "POST",
      headers: { "Content-Type": "application/json" },
      body: JSON.stringify({ user: session.user, ...details }),
    });
    const reply = await response.json();
    if (!response.ok) throw new Error(reply.error);
    return reply;
  } catch (error) {
    const reason = error instanceof TypeError ? "the local server has stopped" : error.message;
    alert.textContent = `That did not go through: ${reason}.`;
    return null;
  }
}

// The surface, as blocks.js wants it, of a message ({channel, ts}) or a view ({view_id}).
export function surfaceAt(where, alert) {
  const entries = entriesFor(where.ts ?? where.view_id);
  return { entries, tap: (control) => act("tap", { ...where, ...control, entries }, alert) };
}

let events;

export function listen(onState, onLost) {
  events?.close();
  events = new EventSource(`/events?user=${encodeURIComponent(session.user)}`);
  events.onmessage = ({ data }) => onState(JSON.parse(data));
  events.onerror = onLost;
}
