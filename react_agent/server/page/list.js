// The list of conversations, and below it the runs that callers began outside any.

import { send } from "./api.js";
import { $, arrange, element, labelled, worded } from "./parts.js";

const SHORT_TITLE = 60; // characters
const TIME = { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", hourCycle: "h23" };

const lists = [$("chats"), $("runs")];
let pages = 1;
// Replies can come in any order, and an older one must not replace a newer.
let requests = 0;
let shownRequest = 0;

export async function showList(wanted = pages) {
  pages = wanted;
  const request = ++requests;
  const search = $("search").value.trim();
  const sessions = [];
  let page = {};
  for (let read = 0; read < wanted && page.next !== null; read++) {
    page = await send(`sessions?${new URLSearchParams({ search, ...(page.next && { before: page.next }) })}`);
    sessions.push(...page.sessions);
  }
  const runs = search ? [] : (await send("runs?lone=true")).runs;
  if (request < shownRequest) return;
  shownRequest = request;
  fill($("chats"), sessions, page.words);
  fill($("runs"), runs, []);
  $("more").hidden = !page.next;
  const nothing = sessions.length === 0 ? (search ? "noMatch" : "noChats") : undefined;
  if ($("none").firstElementChild?.dataset.word !== nothing) $("none").replaceChildren(nothing ? worded("span", nothing) : "");
  markOpen();
}

export async function showMore() {
  const shown = $("chats").children.length;
  await showList(pages + 1);
  $("chats").children[shown]?.firstChild.focus();
}

export function markOpen() {
  for (const link of links()) link.ariaCurrent = String(link.hash === location.hash);
  lists.forEach(keepOneTabStop);
}

export function titleOf(address) {
  return links().find((link) => link.hash === address)?.querySelector(".title").textContent;
}

const links = () => [...$("lists").querySelectorAll("li a")];

// A row that has not changed stays, so that it keeps the focus, and a click that is under way.
function fill(list, entries, words) {
  const old = new Map([...list.children].map((node) => [node.key, node]));
  const rows = entries.map((entry) => {
    const key = JSON.stringify([entry, words, document.documentElement.lang]);
    return old.get(key) ?? Object.assign(row(entry, words), { key });
  });
  const focused = list.querySelector("a:focus");
  arrange(list, rows);
  if (focused) links().find((link) => link.hash === focused.hash)?.focus({ preventScroll: true });
}

function row({ session, run_id: run, query, title = query, status, created, matches = [] }, words) {
  const time = element("span", "", new Date(created * 1000).toLocaleString(document.documentElement.lang, TIME));
  const state = status !== "answered" && worded("span", status, `status ${status}`);
  // In a search the title wraps, so a match within it is in view and need not be repeated.
  const isSearch = words.length > 0;
  const shown = isSearch ? startOf(title) : title;
  const heading = element("span", isSearch ? "title wrapped" : "title", ...highlighted(shown, words));
  const elsewhere = matches.filter((text) => !shown.includes(text.replace(/^…|…$/g, "")));
  const excerpts = elsewhere.map((text) => element("span", "match", ...highlighted(text, words)));
  const link = element("a", "", heading, ...excerpts, element("span", "facts", time, state));
  link.href = `#${new URLSearchParams(session ? { chat: session } : { run })}`;
  const remove = session && Object.assign(labelled(element("button", "delete"), "deleteChat"), { value: session });
  return element("li", "", link, remove);
}

function startOf(title) {
  const characters = [...title];
  return characters.length > SHORT_TITLE ? `${characters.slice(0, SHORT_TITLE).join("")}…` : title;
}

// The text in pieces, with each of the words highlighted.
function highlighted(text, words) {
  if (words.length === 0) return [text];
  const longestFirst = words.toSorted((one, other) => other.length - one.length);
  const escaped = longestFirst.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const pieces = text.split(new RegExp(`(${escaped.join("|")})`, "i"));
  return pieces.map((piece, at) => (at % 2 === 1 ? element("mark", "", piece) : piece));
}

// Tab stops at one row of a list, however long it is. The arrow keys move between the rows.
function keepOneTabStop(list) {
  const current = list.querySelector("li:focus-within") ?? list.querySelector("li:has([aria-current=true])") ?? list.firstChild;
  for (const control of list.querySelectorAll("li > *")) control.tabIndex = control.parentNode === current ? 0 : -1;
}

for (const list of lists) {
  list.addEventListener("focusin", () => keepOneTabStop(list));
  list.onkeydown = (event) => {
    const { previousSibling, nextSibling } = event.target.closest("li");
    const wanted = { ArrowUp: previousSibling, ArrowDown: nextSibling, Home: list.firstChild, End: list.lastChild }[event.key];
    if (!wanted) return;
    event.preventDefault();
    wanted.firstChild.focus();
  };
}
