import { ConnectionClosed } from '../wire/exchange.js';

/** Each takes one of the server's connections. */
const AT_ONCE = 2;

interface Trial<Result> {
  readonly outcome: Promise<Result>;
  readonly start: () => void;
  /** One for each login that waits for the outcome. */
  readonly stillWanted: (() => boolean)[];
}

/** Tries logins on a server, a few at a time. Equal logins share a trial only before it starts, so none is stale. */
export class Trials<Result> {
  private readonly waiting = new Map<string, Trial<Result>>();
  private running = 0;

  /** Logins with the same `key` are equal. */
  run(key: string, attempt: () => Promise<Result>, stillWanted: () => boolean): Promise<Result> {
    const trial = this.waiting.get(key) ?? this.newTrial(attempt);
    trial.stillWanted.push(stillWanted);
    this.waiting.set(key, trial);
    this.startNext();
    return trial.outcome;
  }

  private newTrial(attempt: () => Promise<Result>): Trial<Result> {
    const stillWanted: (() => boolean)[] = [];
    let start = (): void => {};
    const outcome = new Promise<void>((resolve) => {
      start = resolve;
    })
      .then(() => {
        if (!stillWanted.some((wanted) => wanted())) throw new ConnectionClosed('the client left during its login');
        return attempt();
      })
      .finally(() => {
        this.running--;
        this.startNext();
      });
    return { outcome, start, stillWanted };
  }

  private startNext(): void {
    for (const [key, trial] of this.waiting) {
      if (this.running === AT_ONCE) return;
      this.running++;
      this.waiting.delete(key);
      trial.start();
    }
  }
}
