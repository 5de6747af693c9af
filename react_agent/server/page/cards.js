// A plan, a diff, and a question from the agent. The model's words go in as text.

import { afterAMoment, button, element, labelled, visible, worded } from "./parts.js";

const TICK_BOX = /^\s*\[([ x])\]\s*/i; // A step may begin with "[x] " or "[ ] ".
const DIFF_LINES = { "+": "added", "-": "removed", "@": "quiet", "\\": "quiet" };

export function planList(steps) {
  const rows = steps.map((step) => {
    const checked = step.match(TICK_BOX)?.[1].toLowerCase() === "x";
    const box = Object.assign(element("input", ""), { type: "checkbox", checked, disabled: true });
    const label = element("label", "", box, element("span", "", step.replace(TICK_BOX, "")));
    return element("li", checked ? "done" : "", label);
  });
  return labelled(element("ul", "", ...rows), "plan");
}

export function diffBlock(diff) {
  const lines = diff.split("\n").map((line, at) => {
    const isHeader = at < 2; // The two names begin with "---" and "+++".
    return element("span", isHeader ? "quiet" : (DIFF_LINES[line[0]] ?? ""), `${visible(line)}\n`);
  });
  return element("pre", "diff", ...lines);
}

// The reply is typed in the page's own box. `act` is called only to decline.
export function questionCard({ args, id }, act) {
  const decline = afterAMoment(button("decline", () => act("refuse", { pending_id: id })));
  const hint = worded("p", "replyBelow", "quiet");
  const question = element("p", "asked", args.question);
  return element("div", "approval", question, hint, element("div", "buttons", decline));
}
