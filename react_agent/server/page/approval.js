// The form on which a person judges a call: approve it, edit it, or refuse it with a reason.

import { parse } from "./api.js";
import { diffBlock } from "./cards.js";
import { afterAMoment, button, element, labelled, visible, worded } from "./parts.js";
import { word } from "./words.js";

// The names of arguments that say what a call acts on.
const TARGET = /file|path|folder|save_as|url|table|command|account|recipient|^to$|(^|_)(id|name)$/i;
const MOST_TARGETS = 3;
const LONGEST_TARGET = 60; // characters

// `draft` has what was `saved` of this form, and a function to `save` it again.
// `act` is called with "approve" or "refuse", and the request's body.
export function approvalForm({ tool, args, id, diff, reason: whyHeld }, draft, act) {
  const fields = Object.entries(args).map(([name, value]) => new Field(name, value));
  const call = element(
    "div",
    "proposal",
    element("p", "", worded("span", "wantsToRun"), element("b", "", visible(tool))),
    whyHeld && element("p", "held", worded("span", "whyHeld", "quiet"), visible(whyHeld)),
    diff && diffBlock(diff),
    element("dl", "", ...fields.map((field) => field.node)),
  );
  const gist = element("p", "gist");
  const approve = afterAMoment(button("approve", approveAsShown, "primary"));
  const edit = fields.length > 0 && button("edit", () => setEditing(true), "to-edit");
  const cancel = button("cancelEdit", () => setEditing(false), "to-cancel");
  const reason = labelled(element("input", ""), "reason");
  const refusal = element("form", "refusal", reason, afterAMoment(worded("button", "refuse")));
  const verdict = element("div", "verdict", gist, element("div", "buttons", approve, edit, cancel, refusal));
  const node = element("div", "approval", call, verdict);

  function setEditing(isEditing) {
    node.classList.toggle("editing", isEditing);
    for (const field of fields) field.input.value = field.input.defaultValue;
    (isEditing ? fields[0].input : edit).focus();
    keepChanges();
  }

  function keepChanges() {
    const edits = node.matches(".editing") ? fields.map((field) => field.input.value) : null;
    draft.save({ id, edits, reason: reason.value });
    showGist();
  }

  function restore({ edits, reason: typed }) {
    node.classList.toggle("editing", Boolean(edits));
    edits?.forEach((text, at) => (fields[at].input.value = text));
    reason.value = typed;
  }

  function showGist() {
    const parts = targetsAmong(fields).map((field) => element("span", "", element("span", "quiet", `${visible(field.name)} `), field.brief));
    gist.replaceChildren(element("b", "", visible(tool)), ...parts);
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
  node.oninput = keepChanges;
  if (draft.saved?.id === id) restore(draft.saved);
  showGist();
  // The buttons stay in view while a long call scrolls past, so they then need its gist beside them.
  const showGistIfLong = () => (gist.hidden = call.offsetHeight < innerHeight / 3);
  gist.hidden = true;
  new ResizeObserver(() => requestAnimationFrame(showGistIfLong)).observe(call);
  return node;
}

// The arguments that are named like a target, or else the shortest.
function targetsAmong(fields) {
  const named = fields.filter((field) => TARGET.test(field.name));
  const shortestFirst = (named.length > 0 ? named : fields).toSorted((one, other) => one.input.value.length - other.input.value.length);
  return shortestFirst.slice(0, MOST_TARGETS);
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

  // A path's end tells as much as its start, so it is the middle that is left out.
  get brief() {
    const text = visible(this.input.value).replace(/\s+/g, " ");
    const half = LONGEST_TARGET / 2;
    return text.length > LONGEST_TARGET ? `${text.slice(0, half)}…${text.slice(-half)}` : text;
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
