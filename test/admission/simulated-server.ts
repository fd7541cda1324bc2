import { queue, setUp } from './support.js';

/** Numbers in (0, 1), the same for the same seed. */
export function seeded(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b9) || 1;
  return () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
}

export interface Workload {
  /** Statements beyond this many share the cores equally. */
  cores: number;
  clients: number;
  /** `ms` is its time on a core of its own. */
  next(): { digest: string; ms: number };
}

/** Clients that never pause, behind a queue with `max_concurrency = 'auto'`. The workload may be changed between runs. */
export function simulate(workload: Workload, properties = {}) {
  const { admission, ask, clock } = setUp(queue('q', { max_concurrency: 'auto', ...properties }));
  const running: { ticket: { release(): void }; leftMs: number }[] = [];
  let present = 0;

  function arrive(): void {
    const { digest, ms } = workload.next();
    const onDecided = (ticket) => running.push({ ticket, leftMs: ms });
    const ticket = ask({ digest, onDecided });
    if (ticket.state === 'running') onDecided(ticket);
  }

  /** Gives the mean number of running statements, and the share of the best possible throughput. */
  function run(seconds: number): { running: number; throughput: number } {
    const [start, end] = [clock.time, clock.time + 1000 * seconds];
    let [slotMs, workMs] = [0, 0];
    while (clock.time < end) {
      for (; present < workload.clients; present++) arrive();
      const speed = Math.min(1, workload.cores / running.length);
      // Binary fractions add up exactly, so a timer never fires a rounding error early.
      const stepMs = Math.ceil(1024 * Math.min(100, ...running.map(({ leftMs }) => leftMs / speed))) / 1024;
      for (const statement of running) statement.leftMs -= stepMs * speed;
      slotMs += stepMs * running.length;
      workMs += stepMs * speed * running.length;
      clock.advance(stepMs);
      for (const statement of running.filter(({ leftMs }) => leftMs < 1e-6)) {
        running.splice(running.indexOf(statement), 1);
        statement.ticket.release();
        present--;
      }
    }
    const elapsedMs = clock.time - start;
    return { running: slotMs / elapsedMs, throughput: workMs / elapsedMs / Math.min(workload.cores, workload.clients) };
  }

  return { run, activity: () => admission.queue('w', 'q').queue.activity() };
}
