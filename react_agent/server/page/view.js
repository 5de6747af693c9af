// How a run looks.

import { approvalForm } from "./approval.js";
import { planList, questionCard } from "./cards.js";
import { markdown } from "./markdown.js";
import { afterAMoment, button, copyButton, element, explained, visible, worded } from "./parts.js";

const LONGEST_RESULT = 20_000;

export class RunView {
  // `act` is called with "approve", "refuse" or "resume", and the request's body.
  constructor(query, act) {
    this.act = act;
    this.plan = element("div", "plan");
    this.plans = new Map(); // the steps of each plan that has been proposed, by its call's path
    this.steps = element("ol", "steps");
    this.tools = element("span", "tools");
    this.work = element("details", "work", element("summary", "", worded("span", "steps"), this.tools), this.steps);
    this.answer = element("div", "answer");
    this.ending = element("div", "ending");
    this.node = element("article", "run", element("p", "query", query), this.work, this.plan, this.answer, this.ending);
  }

  reply(text) {
    this.act("resume", { reply: text, pending_id: this.pendingId });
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
      this.addRecorded({ id, ...step });
      this.add({ event: "result", id, ...step });
    });
    think(run.thought);
    for (const call of run.begun) this.addRecorded(call);
    this.work.open = run.status !== "answered";
  }

  // A call, and if it is a program, the calls that it has made.
  addRecorded(call) {
    this.add({ event: "call", ...call });
    for (const inner of call.calls) {
      const frame = { ...inner, within: [call.tool], within_ids: [call.id] };
      this.add({ event: "call", ...frame });
      this.add({ event: "result", ...frame });
    }
  }

  add(frame) {
    const { event, within = [], within_ids: above = [], id } = frame;
    const [parent, own] = [pathOf(above), pathOf([...above, id])];
    if (event === "answer") this.write(this.text + frame.answer);
    else if (event === "withdrawn") this.write("");
    else if (event === "thought" || event === "progress") this.step(event, within, frame.text, parent);
    else if (event === "retry") this.retry(within, frame.reason, parent);
    else if (event === "fallback") this.step(event, within, folded(frame.model, frame.reason), parent);
    else if (event === "shortened") this.shortened(within, parent);
    else if (event === "result") this.result(frame, within, own);
    // A resumed run tells of its unfinished calls once more, so this one may have had a row already.
    else if (event === "call" && !this.lastRow(own)) this.call(frame, within, parent, own);
  }

  call({ tool, args, role }, within, parent, own) {
    const given = role === "program" ? element("code", "program", visible(args.code)) : ` ${visible(JSON.stringify(args))}`;
    this.step("call", within, element("pre", "", element("b", "", tool), given), parent, own);
    this.tools.textContent = [...new Set([...this.steps.querySelectorAll("b")].map((b) => b.textContent))].join(", ");
    if (role === "plan" && within.length === 0) this.plans.set(own, args.steps);
  }

  result({ observation: text, outcome }, within, own) {
    const shown = text.length > LONGEST_RESULT ? `${text.slice(0, LONGEST_RESULT)}…` : text;
    this.step(outcome === "ok" ? "result" : outcome, within, shown && element("pre", "", shown), own);
    if (outcome === "ok" && this.plans.has(own)) this.plan.replaceChildren(planList(this.plans.get(own)));
  }

  // It can come at every step of a long run, so each agent has only its latest.
  shortened(within, parent) {
    for (const row of this.steps.querySelectorAll(".shortened")) if (row.dataset.path === parent) row.remove();
    this.step("shortened", within, worded("span", "leftOut"), parent);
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

  end({ status, answer, reason, best_effort: guess, can_go_on: canGoOn, pending, begun = [], error, failure, usage }) {
    this.node.dataset.status = status;
    this.node.ariaBusy = false;
    cancelAnimationFrame(this.drawing);
    this.answer.replaceChildren(answer ? markdown(answer) : ""); // Half an answer is none.
    let notice;
    if (pending) {
      // After an edit that did not fit, the form is still as the person left it.
      const card = status === "needs_input" ? questionCard : approvalForm;
      if (this.pendingId !== pending.id) this.form = card(pending, this.act);
      this.pendingId = pending.id;
      const last = this.steps.lastChild;
      if (last?.matches(".call") && last.querySelector("b").textContent === pending.tool) last.remove();
      notice = [this.form, error && explained(error.code, error.message, card === approvalForm ? "badEdit" : "trouble")];
    } else if (reason) {
      notice = [worded("p", reason), guess && worded("p", "guess", "quiet"), guess && element("p", "", guess)];
      const goOn = () => this.act("resume", { go_on: true });
      if (canGoOn) notice.push(element("div", "buttons", afterAMoment(button("goOn", goOn))));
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
