// The case on show. The URL is its only record, and the page shows that case's numbers or none.

import { ask, latestOnly } from "./server.js";

export class Findings {
  #signal = latestOnly();
  #answered = null; // the fields to fall back on, if they had an answer
  #edits = []; // those made since

  /**
   * After each change, calls `accepted(reply)` or `unanswered(reply)`, and then
   * `refused(reply, attempt)` if some of it was taken back. `busy(isBusy)` comes before and after.
   */
  constructor(listeners) {
    this.listeners = listeners;
    addEventListener("hashchange", () => this.follow());
  }

  get fields() {
    return new URLSearchParams(location.hash.slice(1));
  }

  /**
   * An edit is in the URL at once, so the next click, Back and Export all start from it.
   * The promise says whether it was refused.
   */
  change(edit) {
    const [before, attempt] = [this.fields, edited(this.fields, edit)];
    this.#edits.push(edit);
    const isRefused = this.#answer(attempt); // first, so that the server works meanwhile
    if (String(attempt) !== String(before)) history.pushState(null, "", urlOf(attempt));
    return isRefused;
  }

  /** Answers the URL, wherever it came from. */
  follow() {
    this.#answered = null;
    this.#answer(this.fields);
  }

  async #answer(attempt) {
    const signal = this.#signal();
    const replies = new Map();
    const replyTo = (fields) => {
      if (!replies.has(String(fields))) replies.set(String(fields), ask("beliefs", fields, signal));
      return replies.get(String(fields));
    };
    this.listeners.busy(true);
    let [kept, refusal] = [attempt, null];
    const first = await replyTo(attempt);
    if (first?.error && !first.isDown) {
      const rest = this.#answered ? this.#possible(replyTo) : readable(attempt, signal);
      [kept, refusal] = await rest;
    }
    const reply = await replyTo(kept);
    if (signal.aborted) return false;
    const address = reply.address ?? String(kept);
    if (address !== location.hash.slice(1)) history.replaceState(null, "", urlOf(address));
    [this.#answered, this.#edits] = [reply.error ? null : this.fields, []];
    if (reply.error) this.listeners.unanswered(reply);
    else this.listeners.accepted(reply);
    if (refusal) this.listeners.refused(...refusal);
    this.listeners.busy(false);
    return Boolean(refusal);
  }

  /** Tries the edits one by one, so that quick ones end as slow ones would. */
  async #possible(replyTo) {
    let [kept, refusal] = [this.#answered, null];
    for (const edit of [...this.#edits]) {
      const attempt = edited(kept, edit);
      const reply = await replyTo(attempt);
      if (reply?.error) refusal = [reply, attempt];
      else kept = attempt;
    }
    return [kept, refusal];
  }
}

async function readable(attempt, signal) {
  const reply = await ask("readable", attempt, signal);
  return reply?.faults ? [reply.address, [{ error: reply.faults }, attempt]] : [attempt, null];
}

/** In the server's order of fields, since each change of the URL costs some milliseconds. */
function edited(fields, edit) {
  const copy = new URLSearchParams(fields);
  const place = ([field]) => ["row", "target"].indexOf(field);
  edit(copy);
  return new URLSearchParams([...copy].sort((a, b) => place(a) - place(b)));
}

const urlOf = (address) => (String(address) ? `#${address}` : location.pathname);
