import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { LexRules } from './shape.js';

export interface AnalysisRequest<Rules extends LexRules> {
  readonly buffer: ArrayBuffer;
  readonly rules: Rules;
}

/** A parser's memory never shrinks, so an idle thread is ended to give it back. */
const IDLE_MS = 30_000;
const MAX_HEAP_MB = 1536;

/** Analyses texts one at a time on a worker thread, which starts when it is needed. */
export class AnalysisThread<Rules extends LexRules, Reply> {
  private worker: Worker | undefined;
  private last: Promise<unknown> = Promise.resolve();
  private idleTimer: NodeJS.Timeout | undefined;
  private closed = false;

  /** `script` answers each `AnalysisRequest` with one message. */
  constructor(private readonly script: URL) {}

  /** Undefined if the thread failed. The next text gets a new one. `rules` must be plain data. */
  analyse(bytes: Buffer, rules: Rules): Promise<Reply | undefined> {
    const reply = this.last.then(() => this.run(bytes, rules)).catch(() => undefined);
    this.last = reply;
    return reply;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.idleTimer);
    await this.stop();
  }

  private async run(bytes: Buffer, rules: Rules): Promise<Reply | undefined> {
    if (this.closed) return undefined;
    clearTimeout(this.idleTimer);
    const worker = this.worker ?? this.start();
    const { buffer } = new Uint8Array(bytes);
    const request: AnalysisRequest<Rules> = { buffer, rules };
    worker.ref();
    worker.postMessage(request, [buffer]);
    const settled = new AbortController();
    try {
      const exited = once(worker, 'exit', settled).then(() => []);
      const [reply] = await Promise.race([once(worker, 'message', settled), exited]);
      return reply;
    } finally {
      settled.abort();
      worker.unref();
      this.idleTimer = setTimeout(() => void this.stop(), IDLE_MS).unref();
    }
  }

  private start(): Worker {
    const worker = new Worker(this.script, {
      resourceLimits: { maxOldGenerationSizeMb: MAX_HEAP_MB },
    });
    const forget = (): void => {
      if (this.worker === worker) this.worker = undefined;
    };
    this.worker = worker.on('error', forget).on('exit', forget);
    return worker;
  }

  private async stop(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }
}
