// One chat: its turns as the server has them, and what is being typed in it.
//
// A Chat keeps its address for life. Opening another address makes another Chat, so neither a late
// reply nor a draft can end up in the wrong one.

import { Refusal, send } from "./api.js";
import { draftsOf } from "./drafts.js";
import { chosenModel } from "./models.js";
import { arrange, element, randomName } from "./parts.js";
import { clearProblem, report } from "./problems.js";
import { Turn } from "./turn.js";

const MOST_READ_SINGLY = 3; // If more runs than this have changed, the whole chat is read again.

export class Chat {
  state = "loading"; // or "ready", "failed", or "missing" if the server has no such chat
  error = null; // why it failed
  turns = [];
  isClosed = false;
  node = element("div", "");
  #listener;
  #changes = 0; // What was read before the latest change is out of date, and is dropped.

  // `address` is "#chat=NAME", "#run=ID" for a run outside any chat, or "" for a new chat.
  // `listener` has `changed()`, `acted()` and `ended(turn)`.
  constructor(address, listener) {
    const named = new URLSearchParams(address.slice(1));
    this.address = address;
    this.session = named.get("chat");
    this.loneRun = this.session ? null : named.get("run");
    this.drafts = draftsOf(address);
    this.#listener = listener;
    if (!this.session && !this.loneRun) this.state = "ready";
  }

  // A chat with a name of its own, which the server will learn with its first question.
  static begin(listener) {
    const chat = new Chat(`#chat=${randomName()}`, listener);
    chat.state = "ready";
    chat.drafts.set("isNew", true);
    return chat;
  }

  get isLoaded() {
    return this.state === "ready" || this.state === "missing";
  }

  get running() {
    return this.turns.findLast((turn) => turn.isRunning);
  }

  get awaitsReply() {
    return !this.running && this.turns.at(-1)?.run?.status === "needs_input";
  }

  close() {
    this.isClosed = true;
    for (const turn of this.turns) turn.leave();
  }

  // Reading

  async load() {
    this.state = "loading";
    this.changed();
    try {
      await this.catchUp();
    } catch (error) {
      if (this.isLoaded) return; // A later attempt has got through.
      this.state = "failed";
      this.error = error;
      this.changed();
    }
  }

  // Show whatever other tabs, and other callers, have asked, decided or deleted.
  async catchUp() {
    if (!this.session && !this.loneRun) return;
    const changes = this.#changes;
    const runs = await this.#read();
    if (changes !== this.#changes || this.isClosed) return;
    this.#showRuns(runs);
    const isKnown = this.turns.length > 0 || this.drafts.get("isNew");
    this.state = isKnown ? "ready" : "missing";
    this.changed();
    // A browser has few connections to one server. Any runs between these two wait their turn.
    this.turns.find((turn) => turn.isRunning)?.join();
    this.running?.join();
  }

  // The runs in order. Those that have not changed are described only briefly.
  async #read() {
    try {
      if (this.loneRun) return [await send(`runs/${encodeURIComponent(this.loneRun)}`)];
      const path = `sessions/${encodeURIComponent(this.session)}`;
      const known = this.#turnsById();
      if (known.size === 0) return (await send(path)).runs;
      const { runs } = await send(`${path}?brief=true`);
      const changed = runs.filter((run) => known.get(run.run_id)?.isBehind(run) ?? true);
      if (changed.length > MOST_READ_SINGLY) return (await send(path)).runs;
      return await Promise.all(runs.map((run) => (changed.includes(run) ? send(`runs/${run.run_id}`) : run)));
    } catch (error) {
      if (error.code === (this.loneRun ? "run_not_found" : "session_not_found")) return [];
      throw error;
    }
  }

  #showRuns(runs) {
    const known = this.#turnsById();
    const unsent = this.#unsentTurn();
    const turns = runs.map((run) => {
      const hasArrived = unsent && unsent.key === run.idempotency_key;
      const turn = hasArrived ? unsent : (known.get(run.run_id) ?? new Turn(this, run));
      if (turn.isBehind(run)) turn.update(run);
      return turn;
    });
    if (unsent && !turns.includes(unsent)) turns.push(unsent);
    this.turns = turns;
  }

  #turnsById() {
    return new Map(this.turns.filter((turn) => turn.run).map((turn) => [turn.run.run_id, turn]));
  }

  // The question that the server has not been seen to take, which may be from before a reload.
  #unsentTurn() {
    const question = this.drafts.get("unsent");
    const shown = this.turns.find((turn) => !turn.run);
    if (shown || !question) return shown;
    const turn = new Turn(this, question);
    turn.view.showUnsent();
    return turn;
  }

  // Asking

  ask(query) {
    const earlier = this.drafts.get("unsent");
    const isRepeat = earlier?.query === query; // It was typed again, in place of Try again.
    const question = isRepeat ? earlier : { query, key: randomName() };
    this.drafts.set("unsent", question);
    const turn = new Turn(this, question);
    this.turns = [...this.turns.filter((each) => each.run), turn];
    this.state = "ready";
    this.#send(turn, { mayHaveArrived: isRepeat });
  }

  // The text stays in the box until the server has it.
  async reply(text) {
    const turn = this.turns.at(-1);
    const isTaken = await this.#resume(turn, "resume", { reply: text, pending_id: turn.run.pending.id });
    if (isTaken) this.drafts.set("text", (this.drafts.get("text") ?? "").replace(text, ""));
    this.changed();
  }

  // What a turn's buttons do. `action` is "approve", "refuse" or "resume".
  act(turn, action, body) {
    if (this.running) return;
    if (turn.run) this.#resume(turn, action, body);
    else this.#send(turn, { mayHaveArrived: true });
  }

  // This returns whether the server took the request.
  async #resume(turn, action, body) {
    this.#listener.acted();
    const { run_id: id, version } = turn.run;
    try {
      await turn.send(`runs/${id}/${action}`, { body });
      return true;
    } catch (error) {
      if (this.isClosed) return false;
      report(error);
      await this.catchUp().catch(() => {});
      const isOnlyReplyLost = !(error instanceof Refusal) && turn.run.version !== version;
      if (isOnlyReplyLost) clearProblem();
      return isOnlyReplyLost;
    }
  }

  async #send(turn, { mayHaveArrived }) {
    this.#listener.acted();
    // If the operator lets callers share memories, the page's chats do.
    const body = { query: turn.query, session: this.session, shared_memory: "if_allowed", model_name: chosenModel() };
    try {
      await turn.send("chat/agent_chat", { body, headers: { "Idempotency-Key": turn.key } });
      this.catchUp().catch(() => {}); // The model may have been given turns that are not shown yet.
    } catch (error) {
      const isTurnedAway = error instanceof Refusal && error.status < 500;
      if (isTurnedAway && !mayHaveArrived) this.#backToBox(turn);
      if (isTurnedAway && !this.isClosed) report(error);
    }
  }

  #backToBox(turn) {
    this.turns = this.turns.filter((each) => each !== turn);
    this.drafts.remove("unsent");
    this.drafts.set("text", [turn.query, this.drafts.get("text")].filter(Boolean).join("\n"));
    this.changed();
  }

  // The turns call these two as well.

  changed() {
    this.#changes += 1;
    const taken = this.turns.filter((turn) => turn.run);
    const unsent = this.drafts.get("unsent");
    if (unsent && taken.some((turn) => turn.key === unsent.key)) this.drafts.remove("unsent");
    if (taken.length > 0) this.drafts.remove("isNew");
    arrange(this.node, this.turns.map((turn) => turn.view.node));
    this.#listener.changed();
  }

  ended(turn) {
    if (!this.isClosed) this.#listener.ended(turn);
  }
}
