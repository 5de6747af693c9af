// The form on which a person judges a call: approve it, edit it, or refuse it with a reason.

import { parse } from "./api.js";
import { diffBlock } from "./cards.js";
import { afterAMoment, button, element, labelled, visible, worded } from "./parts.js";
import { word } from "./words.js";

// `act` is called with "approve" or "refuse", and the request's body.
export function approvalForm({ tool, args, id, diff, reason: whyHeld }, act) {
  const fields = Object.entries(args).map(([name, value]) => new Field(name, value));
  const approve = afterAMoment(button("approve", approveAsShown, "primary"));
  const edit = fields.length > 0 && button("edit", () => setEditing(true), "to-edit");
  const cancel = button("cancelEdit", () => setEditing(false), "to-cancel");
  const reason = labelled(element("input", ""), "reason");
  const refusal = element("form", "refusal", reason, afterAMoment(worded("button", "refuse")));
  const node = element(
    "div",
    "approval",
    element("p", "", worded("span", "wantsToRun"), element("b", "", visible(tool))),
    whyHeld && element("p", "", visible(whyHeld)),
    diff && diffBlock(diff),
    element("dl", "", ...fields.map((field) => field.node)),
    element("div", "buttons", approve, edit, cancel, refusal),
  );

  function setEditing(isEditing) {
    node.classList.toggle("editing", isEditing);
    for (const field of fields) field.input.value = field.input.defaultValue;
    (isEditing ? fields[0].input : edit).focus();
  }

  function approveAsShown() {
    const given = fields.map((field) => [field.name, field.read()]);
    if (!fields.every((field) => field.input.reportValidity())) return;
    act("approve", { pending_id: id, args: fields.some((field) => field.isEdited) ? Object.fromEntries(given) : null });
  }

  refusal.onsubmit = (event) => {
    event.preventDefault();
    act("refuse", { pending_id: id, reason: reason.value });
  };
  return node;
}

// Text is shown and edited as it is, and any other value as JSON.
class Field {
  constructor(name, value) {
    Object.assign(this, { name, value, isText: typeof value === "string" });
    const text = this.isText ? value : JSON.stringify(value, null, 2);
    this.input = Object.assign(element("textarea", "", text), { ariaLabel: name, spellcheck: false });
    this.unedited = this.input.value; // A textarea changes line ends.
    const shown = element("pre", "", visible(text) || '""');
    this.node = element("div", "", element("dt", "", visible(name)), element("dd", "", shown, this.input));
  }

  get isEdited() {
    return this.input.value !== this.unedited;
  }

  read() {
    this.input.setCustomValidity("");
    if (!this.isEdited) return this.value;
    try {
      return this.isText ? this.input.value : parse(this.input.value);
    } catch {
      this.input.setCustomValidity(word("notJson"));
    }
  }
}
