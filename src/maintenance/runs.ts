import type { Logger } from 'pino';
import { messageOf } from '../own-connections/connection.js';
import { type Chore, GaveWay } from './chore.js';

const KEPT_RUNS = 1000;

export const OUTCOMES = ['done', 'gave way', 'failed'] as const;
export type Outcome = (typeof OUTCOMES)[number];

export interface Run {
  readonly id: number;
  readonly warehouse: string;
  readonly chore: Chore;
  status: 'waiting' | 'running' | Outcome;
  /** Why it waits, gave way or failed. */
  message: string | undefined;
  readonly foundAt: Date;
  durationMs: number | undefined;
}

/** The latest runs, and the totals of all. */
export class Runs {
  private readonly kept: Run[] = [];
  private readonly totals = new Map<string, number>();
  private lastId = 0;

  constructor(private readonly log: Logger) {}

  add(warehouse: string, chore: Chore): Run {
    const id = ++this.lastId;
    const run: Run = {
      id,
      warehouse,
      chore,
      status: 'waiting',
      message: undefined,
      foundAt: new Date(),
      durationMs: undefined,
    };
    if (this.kept.push(run) > KEPT_RUNS) this.kept.shift();
    return run;
  }

  finish(run: Run, error?: unknown): void {
    const { warehouse, chore, durationMs } = run;
    run.status = error === undefined ? 'done' : error instanceof GaveWay ? 'gave way' : 'failed';
    run.message = error === undefined ? undefined : messageOf(error);
    this.totals.set(`${warehouse} ${run.status}`, this.total(warehouse, run.status) + 1);
    const { database, schema, table, reason } = chore;
    const entry = { warehouse, database, schema, table, reason, durationMs, cause: run.message };
    this.log[run.status === 'failed' ? 'warn' : 'info'](entry, `maintenance: ${chore.operation} ${run.status}`);
  }

  newestFirst(): Run[] {
    return this.kept.toReversed();
  }

  total(warehouse: string, outcome: Outcome): number {
    return this.totals.get(`${warehouse} ${outcome}`) ?? 0;
  }
}
