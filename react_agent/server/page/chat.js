// The conversation that is open. Its runs go on in the server, and the page only follows them.

import { Refusal, send, stream } from "./api.js";
import { markOpen, showList } from "./list.js";
import { $, afterAMoment, labelled } from "./parts.js";
import { guarded, report } from "./problems.js";
import { RunView } from "./view.js";

const REJOIN_MS = 1000;

let leaving = new AbortController();
let working = null; // the view of the run that is being followed
let latest = null; // the view of the last run

export const addressed = (kind) => new URLSearchParams(location.hash.slice(1)).get(kind);

// Show what the address names: a conversation, a lone run, or nothing yet.
export async function open() {
  const signal = clear();
  const [chat, run] = [addressed("chat"), addressed("run")];
  if (!(chat || run)) return;
  $("welcome").hidden = true;
  const found = await send(chat ? `sessions/${encodeURIComponent(chat)}` : `runs/${encodeURIComponent(run)}`).catch((error) => {
    if (!signal.aborted) $("welcome").hidden = false;
    throw error;
  });
  if (signal.aborted) return;
  for (const each of found.runs ?? [found]) {
    const view = addView(each.query);
    view.load(each);
    view.end(each);
    if (each.status === "running") follow(view);
  }
  labelBox();
  toEnd();
}

// If the last run has asked something, the text is the reply.
export function ask(query) {
  if (working || !query.trim()) return false;
  if (awaitsReply()) {
    latest.reply(query);
    return true;
  }
  if (!addressed("chat")) {
    const name = crypto.getRandomValues(new BigUint64Array(1))[0].toString(36);
    history.pushState(null, "", `#chat=${name}`);
    clear();
  }
  addView(query).act("resume", {});
  toEnd();
  return true;
}

// Before a run has started there is no id to stop it by, so `follow` comes back here.
export function stop() {
  working.mustStop = true;
  if (working.hasStarted) guarded(() => send(`runs/${working.id}/stop`, "POST"));
}

export function focusQuestion() {
  if (matchMedia("(hover: hover)").matches) $("question").focus(); // On a phone, the keys would cover the page.
}

function awaitsReply() {
  return latest?.node.dataset.status === "needs_input";
}

function labelBox() {
  labelled($("question"), awaitsReply() ? "yourReply" : "question");
}

function clear() {
  latest = null;
  leaving.abort();
  leaving = new AbortController();
  setWorking(null);
  $("chat").replaceChildren();
  $("welcome").hidden = false;
  document.title = "react-agent";
  markOpen();
  return leaving.signal;
}

function addView(query) {
  const view = new RunView(query, (action, body) => {
    if (working) return;
    $("problem").replaceChildren();
    // If the operator lets callers share memories, the page's chats do.
    const question = { query, session: addressed("chat"), shared_memory: "if_allowed", model_name: $("model").value };
    follow(view, ...(view.id ? [`runs/${view.id}/${action}`, body] : ["chat/agent_chat", question]));
    focusQuestion();
  });
  if (!$("chat").firstChild) document.title = `${query.slice(0, 60)} · react-agent`;
  $("welcome").hidden = true;
  $("chat").append(view.node);
  latest = view;
  return view;
}

// Make the request, if there is one, and then keep joining the run until it ends or the reader leaves.
async function follow(view, path, body) {
  const { signal } = leaving;
  setWorking(view);
  view.wait("running");
  view.mustStop = view.hasStarted = false;
  let ending;
  for (; !signal.aborted; path = body = undefined) {
    try {
      ending = await watch(view, stream(path ?? `runs/${view.id}/events`, body, signal));
      if (ending.status !== "running") break;
      view.hasStarted = true;
      view.wait("running"); // It is another process's, or another caller's.
    } catch (error) {
      if (signal.aborted) return;
      if (body?.reply && !view.hasStarted) $("question").value ||= body.reply; // It was not taken.
      const isRefusal = error instanceof Refusal;
      if (isRefusal && view.id && path) {
        report(error); // The run is as it was, or someone else has taken it up.
        continue;
      }
      ending = { status: "failed", error: isRefusal ? error : { code: "offline" } };
      if (error.code === "invalid_api_key") report(error);
      if (isRefusal || !view.id) break;
      view.wait("reconnecting");
    }
    await new Promise((resolve) => setTimeout(resolve, REJOIN_MS));
  }
  if (signal.aborted) return;
  view.end(ending);
  setWorking(null);
  const isIdle = !$("question").value && !$("past").matches(":focus-within");
  if (ending.status === "needs_approval" && isIdle) view.notice.focus();
  if (awaitsReply()) toEnd(); // The focus stays in the box, where the reply is typed.
  showList().catch(() => {});
}

// Show a stream's frames, and return its last, which says how the run stands.
async function watch(view, frames) {
  let isLive = false;
  for await (const frame of frames) {
    if (frame.event === "started") {
      isLive = view.hasStarted = true;
      view.load(frame);
      view.wait("running");
      if (view.mustStop) stop();
      showList().catch(() => {});
    } else if (frame.status) {
      if (!isLive) view.load(frame);
      return frame;
    } else view.add(frame);
  }
  throw new Error("The stream broke off.");
}

function setWorking(view) {
  if (document.activeElement === $("stop")) focusQuestion();
  working = view;
  document.body.classList.toggle("busy", Boolean(view));
  $("send").hidden = Boolean(view);
  $("stop").hidden = !view;
  if (view) afterAMoment($("stop"));
  labelBox();
}

// Keep to the end as the conversation grows, unless the reader has scrolled up or opened something.
const pane = $("scroller");
let [isAtEnd, top] = [true, 0];

function toEnd() {
  isAtEnd = true;
  pane.scrollTop = pane.scrollHeight;
  top = pane.scrollTop;
}

pane.onscroll = () => {
  const isNear = pane.scrollHeight - pane.scrollTop - pane.clientHeight < 40;
  isAtEnd = isNear || (isAtEnd && pane.scrollTop >= top);
  top = pane.scrollTop;
};
pane.onclick = (event) => {
  if (event.target.closest("summary, .to-edit")) isAtEnd = false;
};
new ResizeObserver(() => isAtEnd && toEnd()).observe($("chat"));
