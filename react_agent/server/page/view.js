// How a run looks: its question, its steps, its answer, and how it stands.

import { approvalForm } from "./approval.js";
import { fileList, sourceList } from "./attachments.js";
import { questionCard } from "./cards.js";
import { markdown } from "./markdown.js";
import { afterAMoment, button, copyButton, element, explained, worded } from "./parts.js";
import { explanationOf } from "./problems.js";
import { StepList } from "./steps.js";

export class RunView {
  form = null; // for the call or the question that the run waits on
  notice = null; // says how the run stands, if it has no answer
  #pendingId = null;
  #drafts;
  #act;
  #steps = new StepList();
  #answer = element("div", "answer");
  #ending = element("div", "ending");
  #text = ""; // of the answer so far
  #drawing = 0;

  // `act` is called with "approve", "refuse" or "resume", and the request's body.
  constructor(query, drafts, act) {
    this.#drafts = drafts;
    this.#act = act;
    const parts = [element("p", "query", query), this.#steps.node, this.#steps.plan, this.#answer, this.#ending];
    this.node = element("article", "run", ...parts);
  }

  // `state` is "running", "queued" or "reconnecting".
  wait(state) {
    this.#setStatus("running");
    this.#steps.node.open = true;
    this.#ending.replaceChildren(worded("p", state, "working"));
  }

  // Show what a run has recorded, in place of whatever is there.
  load(run) {
    this.#steps.load(run);
    this.#steps.node.open = run.status !== "answered";
    this.#write("");
  }

  add(frame) {
    if (frame.event === "answer") this.#write(this.#text + frame.answer);
    else if (frame.event === "withdrawn") this.#write("");
    else this.#steps.add(frame);
  }

  // The server has not been seen to take the question. After a reload the error is not known.
  showUnsent(error) {
    this.#setStatus("unsent");
    const parts = [error && explanationOf(error), worded("p", "runsOnce", "quiet"), this.#resumeButton("tryAgain")];
    this.#ending.replaceChildren(element("div", "notice", worded("strong", "unsent"), ...parts));
  }

  end(run) {
    const { run_id: id, status, answer, usage, files = [], sources = [] } = run;
    this.#setStatus(status);
    cancelAnimationFrame(this.#drawing);
    this.#answer.replaceChildren(answer ? markdown(answer) : ""); // Half an answer is none.
    if (!run.pending) this.#drafts.remove(id);
    this.notice = null;
    if (status !== "answered") {
      const lostModel = run.has_model === false && worded("p", run.pending ? "onlyRefuse" : "model_not_found", "lost-model");
      this.notice = element("div", "notice", worded("strong", status), lostModel, ...this.#wayOn(run));
      this.notice.tabIndex = -1;
    }
    const tokens = usage?.total_tokens > 0 && element("span", "", `${usage.total_tokens.toLocaleString()} `, worded("span", "tokens"));
    const facts = element("p", "facts", answer && copyButton(answer), tokens, element("span", "", id));
    this.#ending.replaceChildren(...[fileList(files), answer && sourceList(sources), this.notice, facts].filter(Boolean));
  }

  // Why a run has no answer, and what the reader can do about it.
  #wayOn(run) {
    if (run.pending) return this.#waiting(run);
    return run.reason ? this.#gaveUp(run) : this.#cutShort(run);
  }

  #waiting({ run_id: id, status, pending, error }) {
    const isQuestion = status === "needs_input";
    // After an edit that did not fit, the form is still as the person left it.
    if (this.#pendingId !== pending.id) {
      const draft = { saved: this.#drafts.get(id), save: (value) => this.#drafts.set(id, value) };
      this.form = isQuestion ? questionCard(pending, this.#act) : approvalForm(pending, draft, this.#act);
    }
    this.#pendingId = pending.id;
    this.#steps.removeLastCall(pending.tool);
    return [this.form, error && explained(error.code, error.message, isQuestion ? "trouble" : "badEdit")];
  }

  #gaveUp({ reason, stopped_because: because, best_effort: guess, can_go_on: canGoOn, has_model: hasModel }) {
    return [
      worded("p", reason),
      because && element("p", "", because),
      guess && worded("p", "guess", "quiet"),
      guess && element("p", "", guess),
      canGoOn && hasModel !== false && this.#resumeButton("goOn", { go_on: true }),
    ];
  }

  #cutShort({ status, error, failure, failure_kind: kind, begun = [], has_model: hasModel }) {
    const hasFailed = status === "failed";
    return [
      (error || hasFailed) && explained(kind ?? error?.code, error?.message ?? failure, "noAnswer"),
      begun.length > 0 && worded("p", "begun"),
      hasModel !== false && this.#resumeButton(hasFailed ? "tryAgain" : "resume"),
    ];
  }

  #resumeButton(name, body = {}) {
    return element("div", "buttons", afterAMoment(button(name, () => this.#act("resume", body))));
  }

  // Pieces can come faster than the whole can be drawn.
  #write(text) {
    this.#text = text;
    cancelAnimationFrame(this.#drawing);
    this.#drawing = requestAnimationFrame(() => this.#answer.replaceChildren(markdown(text)));
  }

  #setStatus(status) {
    this.node.dataset.status = status;
    this.node.ariaBusy = status === "running";
  }
}
