// Which chat is open, and what the page's controls do.

import { send } from "./api.js";
import { Chat } from "./chat.js";
import { draftsOf } from "./drafts.js";
import { markOpen, showList, showMore } from "./list.js";
import { showModels } from "./models.js";
import { $ } from "./parts.js";
import { clearProblem, guarded, quietly, report } from "./problems.js";
import { draw, focusQuestion } from "./screen.js";
import { toEnd } from "./scrolling.js";
import { setLanguage } from "./words.js";

const REFRESH_MS = 2000;

const root = document.documentElement;
let chat = null;

const listener = {
  changed: () => draw(chat, load),
  acted() {
    clearProblem();
    focusQuestion();
  },
  ended(turn) {
    const isIdle = !$("question").value && !$("past").matches(":focus-within");
    if (turn.run.status === "needs_approval" && isIdle) turn.view.notice.focus({ preventScroll: true });
    showList().catch(() => {});
  },
};

function show(next) {
  chat?.close();
  chat = next;
  clearProblem();
  markOpen();
  draw(chat, load);
  toEnd();
}

// Open the chat that the browser's address names.
function open() {
  show(new Chat(location.hash, listener));
  if (!chat.isLoaded) load();
}

async function load() {
  const loading = chat;
  await loading.load();
  if (loading.state === "failed" && loading.error.code === "invalid_api_key") report(loading.error);
}

function newChat() {
  if (location.hash) history.pushState(null, "", location.pathname);
  showMenu(false);
  focusQuestion();
  open();
}

function ask(query) {
  if (!chat.session) {
    show(Chat.begin(listener));
    history.pushState(null, "", chat.address);
  }
  chat.ask(query);
  toEnd();
}

// If the agent has asked something, the text in the box is the reply.
function sendText() {
  const text = $("question").value;
  if (!text.trim() || !chat.isLoaded || chat.running) return;
  if (chat.awaitsReply) {
    chat.reply(text);
    toEnd();
  } else {
    chat.drafts.remove("text");
    ask(text);
  }
}

async function deleteChat(session) {
  await send(`sessions/${encodeURIComponent(session)}`, "DELETE").catch((error) => {
    showMenu(false); // On a phone the list covers the message.
    throw error;
  });
  draftsOf(`#${new URLSearchParams({ chat: session })}`).clear();
  $("new").focus(); // The button that had the focus is about to go.
  if (session === chat.session) newChat();
  await showList();
}

// Other tabs and other callers change things too, so the page keeps asking while it is in view.
function refresh() {
  const isSearching = $("search").value !== ""; // That is too much work to repeat every few seconds.
  return Promise.all([showModels(), isSearching || showList(), chat.isLoaded && chat.catchUp()]);
}

async function keepFresh() {
  if (!document.hidden && !$("login").open && chat.state !== "failed") await quietly(refresh);
  setTimeout(keepFresh, REFRESH_MS);
}

async function logIn() {
  sessionStorage.setItem("token", $("token").value.trim());
  await showModels();
  $("login").close();
  $("token").value = "";
  focusQuestion();
  await Promise.all([showList(), chat.isLoaded ? chat.catchUp() : load()]);
}

function showMenu(shown) {
  document.body.classList.toggle("menu", shown);
  $("menu").ariaExpanded = String(shown);
}

function speak(language) {
  setLanguage(language);
  $("language").textContent = language === "en" ? "中文" : "EN";
}

// By the second click of a double-click, another button may be under the pointer.
document.querySelector("main").addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

$("ask").onsubmit = (event) => {
  event.preventDefault();
  sendText();
};
$("question").oninput = () => chat.drafts.set("text", $("question").value);
$("question").onkeydown = (event) => {
  // In a Chinese input method, Enter picks a candidate. Safari shows that only by the key code.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) $("ask").onsubmit(event);
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  guarded(logIn);
};
$("lists").onclick = ({ target }) => {
  const link = target.closest("a");
  if (link) {
    showMenu(false);
    focusQuestion();
    if (link.hash === chat.address && chat.state === "failed") load();
  } else if (target.matches(".delete")) {
    $("delete").value = target.value;
    $("doomed").textContent = target.parentNode.querySelector(".title").textContent;
    $("deleting").showModal();
  }
};
$("delete").onclick = () => {
  $("deleting").close();
  guarded(() => deleteChat($("delete").value));
};
$("skip").onclick = () => {
  showMenu(false);
  $("question").focus();
};
for (const example of document.querySelectorAll(".example")) example.onclick = () => ask(example.textContent);
$("keep").onclick = () => $("deleting").close();
$("stop").onclick = () => chat.running.stop();
$("new").onclick = newChat;
$("more").onclick = () => guarded(showMore);
$("search").oninput = () => guarded(() => showList(1));
$("menu").onclick = () => showMenu(!document.body.classList.contains("menu"));
$("language").onclick = () => {
  speak(root.lang === "en" ? "zh-CN" : "en");
  localStorage.setItem("language", root.lang);
  guarded(showList);
};
$("theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  root.dataset.theme = isDark ? "light" : "dark";
  localStorage.setItem("theme", root.dataset.theme);
};
window.onhashchange = open;
window.onfocus = () => quietly(refresh);

root.dataset.theme = localStorage.getItem("theme") ?? "";
speak(localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en"));
open();
focusQuestion();
await guarded(refresh);
listener.changed(); // The list gives the title of a chat that has not loaded.
setTimeout(keepFresh, REFRESH_MS);
