// How a run looks. Text only ever goes in through text nodes.

import { word } from "./words.js";

const LONGEST_RESULT = 20_000;
// These hide or reorder text, which could disguise a call.
const INVISIBLE = /[\u007f-\u009f\u200b-\u200f\u2028-\u202e\u2060-\u2069\ufeff]/g;

export function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children.filter(Boolean));
  return node;
}

export function worded(tag, name, className = "") {
  const node = element(tag, className, word(name));
  node.dataset.word = name;
  return node;
}

export class RunView {
  // `act` is called with "approve", "refuse", "resume" or "refresh", and the waiting call's id.
  constructor(query, act) {
    this.query = query;
    this.act = act;
    this.steps = element("ol", "steps");
    this.answer = element("div", "answer");
    this.ending = element("div", "ending");
    this.node = element("article", "run", element("p", "query", query), this.steps, this.answer, this.ending);
  }

  begin() {
    this.node.dataset.status = "running";
    this.answer.replaceChildren();
    this.ending.replaceChildren(worded("p", "running", "working"));
  }

  add(frame) {
    this.id = frame.run_id;
    const { event, within = [], within_ids: above = [], id } = frame;
    const [parent, own] = [pathOf(above), pathOf([...above, id])];
    if (event === "answer") this.answer.append(frame.answer);
    else if (event === "thought" || event === "progress") this.step(event, within, frame.text, parent);
    else if (event === "retry") this.step(event, within, frame.reason, parent);
    else if (event === "fallback") this.step(event, within, `${frame.model} · ${frame.reason}`, parent);
    // A resumed run tells of its unfinished calls once more.
    else if (event === "call" && !this.lastRow(own)) this.step(event, within, call(frame), parent, own);
    else if (event === "result") {
      const { observation: text, outcome } = frame;
      const shown = text.length > LONGEST_RESULT ? `${text.slice(0, LONGEST_RESULT)}…` : text;
      this.step(outcome === "ok" ? event : outcome, within, shown && element("pre", "", shown), own);
    }
  }

  // Show a run that was read whole, in place of whatever is there.
  load(run) {
    this.steps.replaceChildren();
    run.steps.forEach((step, id) => {
      if (step.thought && step.thought !== run.steps[id - 1]?.thought) this.add({ event: "thought", text: step.thought });
      this.add({ event: "call", id, ...step });
      this.add({ event: "result", id, ...step });
    });
    this.answer.replaceChildren(run.answer ?? "");
    this.end(run);
  }

  end({ run_id: id = this.id, status, reason, best_effort: guess, pending, failure, usage }) {
    this.id = id;
    this.node.dataset.status = status;
    if (status !== "answered") this.answer.replaceChildren(); // half an answer is none
    const title = worded("strong", status);
    let notice;
    if (pending) {
      const verdicts = [this.button("approve", "primary", pending.id), this.button("refuse", "", pending.id)];
      notice = [title, call(pending), element("div", "buttons", ...verdicts)];
    } else if (reason) {
      notice = [title, worded("p", reason), guess && worded("p", "guess", "quiet"), guess && element("p", "", guess)];
    } else if (status !== "answered") {
      const next = id && this.button(status === "running" ? "refresh" : "resume");
      notice = [title, failure && element("p", "", failure), next && element("div", "buttons", next)];
    }
    const spent = usage && element("span", "", `${usage.total_tokens.toLocaleString()} `, worded("span", "tokens"));
    const facts = element("p", "facts", id && element("span", "", id), spent);
    this.ending.replaceChildren(notice ? element("div", "notice", ...notice) : "", facts);
  }

  // A row goes at the end of the call that it belongs to, since calls side by side end in any order.
  step(kind, within, content, owner, path = owner) {
    const agent = within.length > 0 && element("span", "agent", within.join(" › "));
    const row = element("li", `step ${kind}`, worded("span", kind, "kind"), element("div", "", agent, content));
    row.dataset.path = path;
    this.steps.insertBefore(row, this.lastRow(owner)?.nextSibling ?? null);
  }

  lastRow(path) {
    return [...this.steps.children].findLast((row) => row.dataset.path.startsWith(path));
  }

  button(action, className, pendingId) {
    const button = worded("button", action, className);
    button.onclick = () => this.act(action, pendingId);
    return button;
  }
}

// The ids of a call and of those above it, as text that begins with its parent's.
function pathOf(ids) {
  return ids.map((id) => `${JSON.stringify(id)}/`).join("");
}

function call({ tool, args }) {
  const short = JSON.stringify(args);
  const text = short.length > 60 ? JSON.stringify(args, null, 2) : short;
  const visible = text.replace(INVISIBLE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return element("pre", "", element("b", "", tool), ` ${visible}`);
}
