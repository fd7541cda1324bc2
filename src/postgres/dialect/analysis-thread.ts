import { once } from 'node:events';
import { Worker } from 'node:worker_threads';
import type { LexRules } from '../../statement/shape.js';
import type { Analysis } from './analyse.js';
import type { Source } from './tokens.js';

export interface AnalysisRequest {
  readonly buffer: ArrayBuffer;
  readonly rules: LexRules;
}

export interface AnalysisReply extends Analysis {
  readonly tags: readonly string[];
  readonly settingNames: readonly string[];
}

/** The parser's memory never shrinks, so an idle thread is ended to give it back. */
const IDLE_MS = 30_000;
const MAX_HEAP_MB = 1536;

/** Analyses texts one at a time on a worker thread, which starts when it is needed. */
export class AnalysisThread {
  private worker: Worker | undefined;
  private last: Promise<unknown> = Promise.resolve();
  private idleTimer: NodeJS.Timeout | undefined;
  private closed = false;

  /** Undefined if the thread failed. The next text gets a new one. */
  analyse(source: Source): Promise<AnalysisReply | undefined> {
    const reply = this.last.then(() => this.run(source)).catch(() => undefined);
    this.last = reply;
    return reply;
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.idleTimer);
    await this.stop();
  }

  private async run({ bytes, rules }: Source): Promise<AnalysisReply | undefined> {
    if (this.closed) return undefined;
    clearTimeout(this.idleTimer);
    const worker = this.worker ?? this.start();
    const { buffer } = new Uint8Array(bytes);
    const request: AnalysisRequest = {
      buffer,
      rules: { standardStrings: rules.standardStrings, encoding: rules.encoding },
    };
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
    const worker = new Worker(new URL('./analysis-worker.js', import.meta.url), {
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
