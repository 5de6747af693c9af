// How a run looks.

import { approvalForm } from "./approval.js";
import { markdown } from "./markdown.js";
import { afterAMoment, button, copyButton, element, explained, visible, worded } from "./parts.js";

const LONGEST_RESULT = 20_000;

export class RunView {
  // `act` is called with "approve", "refuse" or "resume", and the request's body.
  constructor(query, act) {
    this.act = act;
    this.steps = element("ol", "steps");
    this.tools = element("span", "tools");
    this.work = element("details", "work", element("summary", "", worded("span", "steps"), this.tools), this.steps);
    this.answer = element("div", "answer");
    this.ending = element("div", "ending");
    this.node = element("article", "run", element("p", "query", query), this.work, this.answer, this.ending);
  }

  // `state` is "running", or "reconnecting".
  wait(state) {
    this.node.dataset.status = "running";
    this.node.ariaBusy = this.work.open = true;
    this.ending.replaceChildren(worded("p", state, "working"));
  }

  // Show the steps that a run has recorded, in place of whatever is there.
  load(run) {
    this.id = run.run_id;
    this.steps.replaceChildren();
    this.tools.replaceChildren();
    this.write("");
    let latest;
    const think = (text) => text && text !== latest && this.add({ event: "thought", text: (latest = text) });
    run.steps.forEach((step, id) => {
      think(step.thought);
      this.add({ event: "call", id, ...step });
      this.add({ event: "result", id, ...step });
    });
    think(run.thought);
    for (const call of run.begun) this.add({ event: "call", ...call });
    this.work.open = run.status !== "answered";
  }

  add(frame) {
    const { event, within = [], within_ids: above = [], id } = frame;
    const [parent, own] = [pathOf(above), pathOf([...above, id])];
    if (event === "answer") this.write(this.text + frame.answer);
    else if (event === "withdrawn") this.write("");
    else if (event === "thought" || event === "progress") this.step(event, within, frame.text, parent);
    else if (event === "retry") this.retry(within, frame.reason, parent);
    else if (event === "fallback") this.step(event, within, folded(frame.model, frame.reason), parent);
    else if (event === "result") {
      const { observation: text, outcome } = frame;
      const shown = text.length > LONGEST_RESULT ? `${text.slice(0, LONGEST_RESULT)}…` : text;
      this.step(outcome === "ok" ? event : outcome, within, shown && element("pre", "", shown), own);
    } else if (event === "call" && !this.lastRow(own)) {
      // A resumed run tells of its unfinished calls once more, so this one may have had a row already.
      const text = element("pre", "", element("b", "", frame.tool), ` ${visible(JSON.stringify(frame.args))}`);
      this.step(event, within, text, parent, own);
      this.tools.textContent = [...new Set([...this.steps.querySelectorAll("b")].map((b) => b.textContent))].join(", ");
    }
  }

  // Retries in a row share one, with their number.
  retry(within, reason, parent) {
    const last = this.lastRow(parent);
    const times = last?.matches(".retry") && last.dataset.path === parent ? last.times + 1 : 1;
    if (times > 1) last.remove();
    const summary = element("span", "", worded("span", "askingAgain"), times > 1 && ` ×${times}`);
    this.step("retry", within, folded(summary, reason), parent).times = times;
  }

  // Pieces can come faster than the whole can be drawn.
  write(text) {
    this.text = text;
    cancelAnimationFrame(this.drawing);
    this.drawing = requestAnimationFrame(() => this.answer.replaceChildren(markdown(text)));
  }

  end({ status, answer, reason, best_effort: guess, pending, begun = [], error, failure, usage }) {
    this.node.dataset.status = status;
    this.node.ariaBusy = false;
    cancelAnimationFrame(this.drawing);
    this.answer.replaceChildren(answer ? markdown(answer) : ""); // Half an answer is none.
    let notice;
    if (pending) {
      // After an edit that did not fit, the form is still as the person left it.
      if (this.pendingId !== pending.id) this.form = approvalForm(pending, this.act);
      this.pendingId = pending.id;
      const last = this.steps.lastChild;
      if (last?.matches(".call") && last.querySelector("b").textContent === pending.tool) last.remove();
      notice = [this.form, error && explained(error.code, error.message, "badEdit")];
    } else if (reason) {
      notice = [worded("p", reason), guess && worded("p", "guess", "quiet"), guess && element("p", "", guess)];
    } else if (status !== "answered") {
      const hasFailed = status === "failed";
      const next = afterAMoment(button(hasFailed ? "tryAgain" : "resume", () => this.act("resume", {})));
      const why = (error || hasFailed) && explained(error?.code, error?.message ?? failure, "noAnswer");
      notice = [why, begun.length > 0 && worded("p", "begun"), element("div", "buttons", next)];
    }
    this.notice = notice && Object.assign(element("div", "notice", worded("strong", status), ...notice), { tabIndex: -1 });
    const tokens = usage?.total_tokens > 0 && element("span", "", `${usage.total_tokens.toLocaleString()} `, worded("span", "tokens"));
    const facts = element("p", "facts", answer && copyButton(answer), tokens, this.id && element("span", "", this.id));
    this.ending.replaceChildren(this.notice ?? "", facts);
  }

  // A row goes at the end of the call that it belongs to, since calls side by side end in any order.
  step(kind, within, content, owner, path = owner) {
    const agent = within.length > 0 && element("span", "agent", within.join(" › "));
    const row = element("li", `step ${kind}`, worded("span", kind, "kind"), element("div", "", agent, content));
    row.dataset.path = path;
    return this.steps.insertBefore(row, this.lastRow(owner)?.nextSibling ?? null);
  }

  lastRow(path) {
    return [...this.steps.children].findLast((row) => row.dataset.path.startsWith(path));
  }
}

// The ids of a call and of those above it, as text that begins with its parent's.
function pathOf(ids) {
  return ids.map((id) => `${JSON.stringify(id)}/`).join("");
}

function folded(summary, text) {
  return element("details", "", element("summary", "", summary), text);
}
