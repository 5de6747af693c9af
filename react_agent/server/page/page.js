// What the page's controls do.

import { send } from "./api.js";
import { addressed, ask, focusQuestion, open, stop } from "./chat.js";
import { showList, showMore } from "./list.js";
import { $ } from "./parts.js";
import { guarded } from "./problems.js";
import { setLanguage } from "./words.js";

const root = document.documentElement;

async function connect() {
  const { data } = await send("v1/models");
  const chosen = localStorage.getItem("model");
  $("model").replaceChildren(...data.map(({ id }) => new Option(id, id, false, id === chosen)));
  $("login").close();
  focusQuestion();
  await Promise.all([open(), showList()]);
}

function showMenu(shown) {
  document.body.classList.toggle("menu", shown);
  $("menu").ariaExpanded = String(shown);
}

function speak(language) {
  setLanguage(language);
  $("language").textContent = language === "en" ? "中文" : "EN";
}

function newChat() {
  if (location.hash) history.pushState(null, "", location.pathname);
  showMenu(false);
  focusQuestion();
  return open();
}

// By the second click of a double-click, another button may be under the pointer.
document.querySelector("main").addEventListener("click", (event) => {
  if (event.detail < 2 || !event.target.closest("button")) return;
  event.preventDefault();
  event.stopPropagation();
}, { capture: true });

$("ask").onsubmit = (event) => {
  event.preventDefault();
  if (ask($("question").value)) $("question").value = "";
};
$("question").onkeydown = (event) => {
  // In a Chinese input method, Enter picks a candidate. Safari shows that only by the key code.
  if (event.key === "Enter" && !event.shiftKey && !event.isComposing && event.keyCode !== 229) $("ask").onsubmit(event);
};
$("login").onsubmit = (event) => {
  event.preventDefault();
  sessionStorage.setItem("token", $("token").value.trim());
  guarded(connect);
};
$("lists").onclick = ({ target }) => {
  if (target.closest("a")) {
    showMenu(false);
    focusQuestion();
  } else if (target.matches(".delete")) {
    $("delete").value = target.value;
    $("doomed").textContent = target.parentNode.querySelector(".title").textContent;
    $("deleting").showModal();
  }
};
$("delete").onclick = () =>
  guarded(async () => {
    const { value: session } = $("delete");
    $("deleting").close();
    await send(`sessions/${encodeURIComponent(session)}`, "DELETE").catch((error) => {
      showMenu(false); // On a phone the list covers the message.
      throw error;
    });
    $("new").focus(); // The button that had the focus is about to go.
    if (session === addressed("chat")) await newChat();
    await showList();
  });
for (const example of document.querySelectorAll(".example")) example.onclick = () => ask(example.textContent);
$("keep").onclick = () => $("deleting").close();
$("stop").onclick = stop;
$("new").onclick = () => guarded(newChat);
$("more").onclick = () => guarded(showMore);
$("search").oninput = () => guarded(() => showList(1));
$("menu").onclick = () => showMenu(!document.body.classList.contains("menu"));
$("model").onchange = () => localStorage.setItem("model", $("model").value);
$("language").onclick = () => {
  speak(root.lang === "en" ? "zh-CN" : "en");
  localStorage.setItem("language", root.lang);
  guarded(showList);
};
$("theme").onclick = () => {
  const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.setItem("theme", (root.dataset.theme = isDark ? "light" : "dark"));
};
window.onhashchange = () => guarded(open);

root.dataset.theme = localStorage.getItem("theme") ?? "";
speak(localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh-CN" : "en"));
guarded(connect);
