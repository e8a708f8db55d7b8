// @ts-check

const retryMs = 1000;

/** Work that runs when it is woken, never twice at once, and again after it fails. */
export class Job {
  /** Why the last run failed, if it did. */
  problem = "";
  #due = false;
  #running = false;

  /**
   * @param {() => Promise<void>} work
   * @param {() => void} afterEachRun
   */
  constructor(work, afterEachRun) {
    this.work = work;
    this.afterEachRun = afterEachRun;
  }

  /** A run in progress may have missed the reason for this call, so another follows it. */
  async wake() {
    this.#due = true;
    if (this.#running) return;
    this.#running = true;
    while (this.#due) {
      this.#due = false;
      try {
        await this.work();
        this.problem = "";
      } catch (error) {
        this.problem = error instanceof Error ? error.message : String(error);
        this.#due = true;
      }
      this.afterEachRun();
      if (this.problem) await new Promise((resolve) => setTimeout(resolve, retryMs));
    }
    this.#running = false;
  }
}
