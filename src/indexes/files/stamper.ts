import { stat } from 'node:fs/promises';
import { AnalysisThread } from '../../statement/analysis-thread.js';
import type { LexRules } from '../../statement/shape.js';
import { packStamps, type Stamps } from './stamps.js';

const THREADS = 2;
/** Up to here, libuv's pool is quicker than a message to a thread. */
const FEW_PATHS = 16;
const RULES: LexRules = { standardStrings: true, encoding: 'UTF8' };

/** Takes the stamps of many files off the event loop, where each would cost a callback. */
export class Stamper {
  private readonly threads = Array.from(
    { length: THREADS },
    () => new AnalysisThread<LexRules, Stamps>(new URL('./stamp-worker.js', import.meta.url)),
  );
  private readonly encoded = new WeakMap<readonly string[], readonly Buffer[]>();

  async take(paths: readonly string[]): Promise<Stamps> {
    if (paths.length <= FEW_PATHS) {
      return packStamps(await Promise.all(paths.map((path) => stat(path).catch(() => undefined))));
    }
    const shares = this.sharesOf(paths);
    const parts = await Promise.all(this.threads.map((thread, at) => thread.analyse(shares[at] as Buffer, RULES)));
    const stamps = new Float64Array(parts.reduce((sum, part) => sum + (part?.length ?? 0), 0));
    let at = 0;
    for (const part of parts) {
      if (part === undefined) throw new Error('the thread that checks files for changes has failed');
      stamps.set(part, at);
      at += part.length;
    }
    return stamps;
  }

  async close(): Promise<void> {
    await Promise.all(this.threads.map((thread) => thread.close()));
  }

  private sharesOf(paths: readonly string[]): readonly Buffer[] {
    const size = Math.ceil(paths.length / THREADS);
    const shares =
      this.encoded.get(paths) ??
      this.threads.map((_, at) => Buffer.from(paths.slice(at * size, (at + 1) * size).join('\0')));
    this.encoded.set(paths, shares);
    return shares;
  }
}
