import { readFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Logger } from 'pino';
import { replaceFile } from '../../catalog/replace-file.js';
import { Serial } from '../../catalog/serial.js';
import type { Range } from '../api/contract/index.js';
import type { Sample } from './sampler.js';
import { type StoredTier, Tier } from './tier.js';

export const SAMPLE_MS = 2000;
const MINUTE_MS = 60_000;
const HOUR_MS = 60 * MINUTE_MS;
/** The version is in the name, so that releases with different formats leave each other's files alone. */
const FILE = 'history-v1.json';

/** The charts' data, in a fixed number of steps. It is only for looking at, so a failing disk costs nothing else. */
export class History {
  readonly tiers: Readonly<Record<Range, Tier>> = {
    '5m': new Tier(SAMPLE_MS, 5 * MINUTE_MS),
    '1h': new Tier(30_000, HOUR_MS),
    '24h': new Tier(10 * MINUTE_MS, 24 * HOUR_MS),
    '7d': new Tier(HOUR_MS, 7 * 24 * HOUR_MS),
  };
  private readonly disk = new Serial();
  private isFailing = false;

  private constructor(
    private readonly file: string,
    private readonly log: Logger,
  ) {}

  static async open(dataDir: string, log: Logger): Promise<History> {
    const file = join(dataDir, FILE);
    try {
      const history = new History(file, log);
      const stored: Record<string, unknown> = JSON.parse(await readFile(file, 'utf8'));
      for (const [range, tier] of Object.entries(history.tiers)) tier.restore(checked(stored[range]));
      return history;
    } catch (error) {
      const { code, message } = error as NodeJS.ErrnoException;
      if (code !== 'ENOENT') log.warn({ file, cause: message }, "cannot read the charts' history: it starts anew");
      return new History(file, log);
    }
  }

  add(at: number, samples: readonly Sample[]): void {
    for (const tier of Object.values(this.tiers)) tier.add(at, samples);
  }

  /** It never rejects. */
  save(): Promise<void> {
    return this.disk.run(async () => {
      const tiers = Object.entries(this.tiers).map(([range, tier]) => `"${range}":${tier.encode()}`);
      try {
        await replaceFile(this.file, `{${tiers.join(',')}}\n`);
        this.isFailing = false;
      } catch (error) {
        if (!this.isFailing) this.log.warn({ err: error }, "cannot save the charts' history");
        this.isFailing = true;
      }
    });
  }
}

function checked(value: unknown): StoredTier {
  const tier = value as StoredTier;
  const isSound = tier.steps.every(({ at, rows }) => Number.isFinite(at) && rows.every(Array.isArray));
  if (!isSound || !Number.isFinite(tier.openUntil)) throw new Error('a step is damaged');
  return tier;
}
