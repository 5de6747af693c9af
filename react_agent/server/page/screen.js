// Draws the page around a chat. All that it shows comes from that chat, so the two cannot disagree.

import { titleOf } from "./list.js";
import { $, afterAMoment, arrange, button, element, labelled, worded } from "./parts.js";
import { explanationOf } from "./problems.js";
import { showFromStart } from "./scrolling.js";

let shownState = "";
let shownForm = null;

// `retry` loads the chat again.
export function draw(chat, retry) {
  const title = chat.turns[0]?.query ?? titleOf(chat.address);
  document.title = title ? `${title.slice(0, 60)} · react-agent` : "react-agent";
  $("welcome").hidden = chat.state !== "ready" || chat.turns.length > 0;
  arrange($("chat"), [chat.node]);
  drawState(chat, title, retry);
  drawBox(chat);
  const { form, notice } = chat.turns.at(-1)?.view ?? {};
  if (form?.isConnected && form !== shownForm) {
    shownForm = form;
    showFromStart(notice);
  }
}

export function focusQuestion() {
  if (matchMedia("(hover: hover)").matches) $("question").focus(); // On a phone, the keys would cover the page.
}

function drawState({ address, state, error }, title, retry) {
  const key = JSON.stringify([address, state, title]);
  if (key === shownState) return; // Its button keeps the focus.
  shownState = key;
  const heading = title && element("h2", "title", title);
  const parts = {
    ready: () => [],
    loading: () => [heading, worded("p", "loading", "working")],
    failed: () => [heading, worded("strong", "loadFailed"), explanationOf(error), button("tryAgain", retry)],
    missing: () => [worded("strong", address.startsWith("#run") ? "run_not_found" : "session_not_found"), worded("p", "startAfresh", "quiet")],
  }[state]();
  $("state").replaceChildren(...parts.filter(Boolean));
}

function drawBox(chat) {
  const text = chat.drafts.get("text") ?? "";
  if ($("question").value !== text) $("question").value = text;
  const asking = chat.loneRun ? "askInNewChat" : "question";
  labelled($("question"), chat.awaitsReply ? "yourReply" : asking);

  const isBusy = Boolean(chat.running);
  if (isBusy && $("stop").hidden) afterAMoment($("stop"));
  if (!isBusy && document.activeElement === $("stop")) focusQuestion();
  document.body.classList.toggle("busy", isBusy);
  $("stop").hidden = !isBusy;
  $("send").hidden = isBusy;
  $("send").disabled = !chat.isLoaded;
}
