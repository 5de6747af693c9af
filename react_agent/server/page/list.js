// The list of conversations, and below it the runs that callers began outside any.

import { send } from "./api.js";
import { $, element, labelled, worded } from "./parts.js";

const TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

let pages = 1;
let latest = 0; // Only the latest request's reply is shown.
let timer;

export async function showList(wanted = pages) {
  pages = wanted;
  const [mine, search, sessions] = [++latest, $("search").value.trim(), []];
  let next;
  do {
    const page = await send(`sessions?${new URLSearchParams({ search, ...(next && { before: next }) })}`);
    sessions.push(...page.sessions);
    next = page.next;
  } while (next && --wanted);
  const runs = search ? [] : (await send("runs?lone=true")).runs;
  if (mine !== latest) return;
  fill($("chats"), sessions);
  fill($("runs"), runs);
  $("more").hidden = !next;
  $("none").replaceChildren(sessions.length ? "" : worded("span", search ? "noMatch" : "noChats"));
  markOpen();
  clearTimeout(timer);
  if (sessions.some((each) => each.status === "running")) timer = setTimeout(() => showList().catch(() => {}), 3000);
}

export async function showMore() {
  const shown = $("chats").children.length;
  await showList(pages + 1);
  $("chats").children[shown]?.firstChild.focus();
}

export function markOpen() {
  for (const link of $("past").querySelectorAll("li a")) link.ariaCurrent = String(link.hash === location.hash);
}

// A row that has not changed stays, so that it keeps the focus, and a click that is under way.
function fill(list, entries) {
  const old = new Map([...list.children].map((node) => [node.key, node]));
  const rows = entries.map((entry) => {
    const key = JSON.stringify([entry, document.documentElement.lang]);
    return old.get(key) ?? Object.assign(row(entry), { key });
  });
  for (const node of old.values()) if (!rows.includes(node)) node.remove();
  rows.forEach((node, at) => list.children[at] === node || list.insertBefore(node, list.children[at] ?? null));
}

function row({ session, run_id: run, query, title = query, status, created }) {
  const time = element("span", "", new Date(created * 1000).toLocaleString(document.documentElement.lang, TIME));
  const state = status !== "answered" && worded("span", status, `status ${status}`);
  const link = element("a", "", element("span", "title", title), element("span", "facts", time, state));
  link.href = `#${new URLSearchParams(session ? { chat: session } : { run })}`;
  const remove = session && Object.assign(labelled(element("button", "delete"), "deleteChat"), { value: session });
  return element("li", "", link, remove);
}
