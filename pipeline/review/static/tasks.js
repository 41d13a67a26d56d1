// Runs tasks one after another, so that decisions are stored in the order in which they were made.

import { $ } from "./dom.js";
import { complain } from "./messages.js";

export class Tasks {
  /** Goes up with every task, so that an answer that was asked for before one can be told from a later one. */
  started = 0;
  #failures = 0;
  #last = Promise.resolve();

  /** `onIdle` is awaited whenever the last task has ended. */
  constructor(onIdle) {
    this.onIdle = onIdle;
  }

  /** A failure drops the tasks that wait behind it, since they were asked for without knowing of it. */
  run(task, onEnd = () => {}) {
    const [failures, number] = [this.#failures, ++this.started];
    document.body.ariaBusy = "true";
    this.#last = this.#last
      .then(() => failures === this.#failures && task())
      .catch((error) => (this.#failures++, complain(error)))
      .finally(onEnd);
    this.#last.then(async () => {
      if (number !== this.started) return;
      await this.onIdle().catch(complain);
      if (number === this.started) document.body.ariaBusy = "false";
    });
  }
}

/** Says what is under way until `promise` is settled, unless something else already is. */
export function meanwhile(text, promise) {
  if (isUnderWay()) return promise;
  $("status").textContent = text;
  return promise.finally(() => ($("status").textContent = ""));
}

export const isUnderWay = () => Boolean($("status").textContent);
