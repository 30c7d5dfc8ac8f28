// The case on show. The URL is its only record, and the page shows that case's numbers or none.

import { ask, latestOnly } from "./server.js";

export class Findings {
  #signal = latestOnly();

  /**
   * After each change, calls `accepted(reply)` or `unanswered(reply)`. Then `refused(reply, attempt)`
   * follows if some of the change was taken back. `busy(isBusy)` comes before and after.
   */
  constructor(listeners) {
    this.listeners = listeners;
    addEventListener("hashchange", () => this.follow());
  }

  get fields() {
    return new URLSearchParams(location.hash.slice(1));
  }

  /** An edit is in the URL at once, so the next click, Back and Export all start from it. */
  change(edit) {
    const [before, attempt] = [this.fields, this.fields];
    edit(attempt);
    this.follow(before, attempt); // first, so that the server works while the browser does
    if (String(attempt) !== String(before))
      history.pushState(null, "", urlOf(targetsLast(attempt)));
  }

  /** Answers the URL. If that is refused, returns to the fields `before`, or to those that can be read. */
  async follow(before, attempt = this.fields) {
    const signal = this.#signal();
    this.listeners.busy(true);
    let reply = await ask("beliefs", attempt, signal);
    let refusal;
    if (reply?.error && !reply.isDown) {
      const fallback = before ? { address: before } : await ask("readable", attempt, signal);
      if (signal.aborted) return;
      if (before || fallback.faults) {
        refusal = before ? reply : { error: fallback.faults };
        history.replaceState(null, "", urlOf(fallback.address));
        reply = await ask("beliefs", fallback.address, signal);
      }
    }
    if (signal.aborted) return;
    if (reply.error) {
      this.listeners.unanswered(reply);
    } else {
      if (reply.address !== location.hash.slice(1))
        history.replaceState(null, "", urlOf(reply.address));
      this.listeners.accepted(reply);
    }
    if (refusal) this.listeners.refused(refusal, attempt);
    this.listeners.busy(false);
  }
}

/** As the server spells an address. Each change of the URL costs the browser some milliseconds. */
const targetsLast = (fields) =>
  new URLSearchParams([...fields].sort(([a], [b]) => (a === "target") - (b === "target")));

const urlOf = (address) => (String(address) ? `#${address}` : location.pathname);
