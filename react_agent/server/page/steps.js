// The steps of a run: its thoughts, calls and results, and its plan.

import { planList } from "./cards.js";
import { element, visible, worded } from "./parts.js";

const LONGEST_RESULT = 20_000;

export class StepList {
  constructor() {
    this.plan = element("div", "plan");
    this.plans = new Map(); // the steps of each plan that has been proposed, by its call's path
    this.steps = element("ol", "steps");
    this.tools = element("span", "tools");
    this.node = element("details", "work", element("summary", "", worded("span", "steps"), this.tools), this.steps);
  }

  // Show the steps that a run has recorded, in place of whatever is there.
  load(run) {
    this.steps.replaceChildren();
    this.tools.replaceChildren();
    let latest;
    const think = (text) => text && text !== latest && this.add({ event: "thought", text: (latest = text) });
    run.steps.forEach((step, id) => {
      think(step.thought);
      this.addRecorded({ id, ...step });
      this.add({ event: "result", id, ...step });
    });
    think(run.thought);
    for (const call of run.begun) this.addRecorded(call);
    if (run.was_shortened) this.add({ event: "shortened" });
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
    if (event === "thought" || event === "progress") this.step(event, within, frame.text, parent);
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

  // A call that waits for a person is shown on its form, and not twice.
  removeLastCall(tool) {
    const last = this.steps.lastChild;
    if (last?.matches(".call") && last.querySelector("b").textContent === tool) last.remove();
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
