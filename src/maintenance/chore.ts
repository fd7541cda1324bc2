export interface Target {
  readonly database: string | undefined;
  readonly schema?: string;
  readonly table?: string;
}

/** One piece of an engine's own maintenance. */
export interface Chore extends Target {
  /** `SCAN` stands for a search that failed. */
  readonly operation: 'VACUUM' | 'ANALYZE' | 'OPTIMIZE' | 'CHECKPOINT' | 'SCAN';
  /** Why it is due. */
  readonly reason: string;
  /** After an abort it settles only once the server has stopped. */
  run(signal: AbortSignal): Promise<void>;
}

/** The chore was left for a later round, so that no user would wait for it. */
export class GaveWay extends Error {}

/** Keeps a place that could not be searched in the list of runs, without hiding the chores of other places. */
export function failedScan(target: Target, error: unknown): Chore {
  return { ...target, operation: 'SCAN', reason: 'to find what is due', run: () => Promise.reject(error) };
}

export function roughSize(bytes: number): string {
  return bytes < 2 ** 20 ? `${Math.ceil(bytes / 1024)} kB` : `${(bytes / 2 ** 20).toFixed(1)} MB`;
}
