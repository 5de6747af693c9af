// One question and its run. The run goes on in the server, and the page only follows it.

import { send, stream } from "./api.js";
import { report } from "./problems.js";
import { RunView } from "./view.js";

const isLast = (frame) => frame.event === "finished" || frame.event === "error";

export class Turn {
  run = null; // as the server last described it, or null if the server is not known to have it
  isFollowed = false; // whether a stream of its events is open
  #chat;
  #hangUp = new AbortController();
  #isSending = false; // A request to begin or resume it has had no reply yet.
  #mustStop = false;

  // `key` is the Idempotency-Key of the question.
  constructor(chat, { query, key }) {
    this.#chat = chat;
    this.query = query;
    this.key = key;
    this.view = new RunView(query, chat.drafts, (action, body) => chat.act(this, action, body));
  }

  get isRunning() {
    return this.#isSending || this.run?.status === "running";
  }

  // Whether the server's run, of which a brief description will do, is not the one that is shown.
  isBehind({ version, status }) {
    return !this.isFollowed && (version !== this.run?.version || status !== this.run?.status);
  }

  update(run) {
    this.view.load(run);
    this.#settle(run);
  }

  // Begin the run or resume it. This returns once the server has taken the request, or else throws.
  async send(path, options) {
    this.#isSending = true;
    this.#mustStop = false;
    this.view.wait("running");
    try {
      await this.#follow(path, options);
    } catch (error) {
      if (this.run) this.#settle(this.run);
      else this.view.showUnsent(error);
      throw error;
    }
  }

  join() {
    if (this.isFollowed) return;
    this.#follow(`runs/${this.run.run_id}/events`).catch(() => this.view.wait("reconnecting"));
  }

  // Until the server has replied there may be no run to stop, so the wish is kept.
  stop() {
    this.#mustStop = true;
    this.#stopIfWanted();
  }

  // A request that is on its way is left to arrive, and `#watch` hangs up after that.
  leave() {
    if (!this.#isSending) this.#hangUp.abort();
  }

  async #follow(path, options) {
    this.#hangUp = new AbortController();
    this.#setFollowed(true);
    const frames = stream(path, { ...options, signal: this.#hangUp.signal });
    try {
      const { value: first } = await frames.next();
      this.#isSending = false;
      this.#watch(first, frames);
    } catch (error) {
      this.#isSending = false;
      this.#setFollowed(false);
      throw error;
    }
  }

  async #watch(first, frames) {
    let frame = first;
    try {
      while (!isLast(frame)) {
        this.#show(frame);
        if (this.#chat.isClosed) this.leave();
        frame = (await frames.next()).value;
      }
      if (frame === first) this.view.load(frame); // No step has been shown.
      this.#settle(frame);
    } catch {
      this.view.wait("reconnecting"); // The chat joins it again when it next catches up.
    }
    this.#hangUp.abort();
    this.#setFollowed(false);
    if (!this.isRunning) this.#chat.ended(this);
  }

  #show(frame) {
    if (frame.event !== "queued" && frame.event !== "started") {
      this.view.add(frame);
      return;
    }
    // A run that is resumed is still described as it stood before.
    this.update({ ...frame, status: "running" });
    if (frame.event === "queued") this.view.wait("queued");
    this.#chat.changed();
  }

  #settle(run) {
    this.run = run;
    if (this.isRunning) this.view.wait("running");
    else this.view.end(run);
    this.#stopIfWanted();
  }

  #stopIfWanted() {
    if (!this.#mustStop || this.#isSending || !this.isRunning) return;
    this.#mustStop = false;
    send(`runs/${this.run.run_id}/stop`, "POST").catch(report);
  }

  #setFollowed(isFollowed) {
    this.isFollowed = isFollowed;
    this.#chat.changed();
  }
}
