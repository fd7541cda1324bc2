import type { Clock } from '../admission/clock.js';
import type { Placement } from '../admission/ticket.js';
import { type EngineValues, valueOrDefault } from '../config/engine-values.js';
import { GatewayError, SqlError } from '../errors.js';
import { type Plan, Residue } from '../statement/plan.js';
import type { SqlText } from '../statement/shape.js';
import type { Job } from './job.js';
import type { Route } from './router.js';
import type { Runs } from './runs.js';
import type { Task, Waiter } from './task.js';

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 10_000;
/** No connection; or a server that is starting, stopping or recovering from a crash. */
const SERVER_AWAY = /^(?:08001|08006|08S01|57P0[123])$/;

/** A try lost its server. It had no effect, its client has heard nothing of it, and its connection has been given up. */
export class ServerLost extends GatewayError {
  constructor(cause = 'the server closed the connection') {
    super('server-lost', cause);
  }
}

export interface RecoveringClient extends Waiter {
  readonly runs: Runs;
  engineValues(placement?: Placement): EngineValues;
}

/** Whether the text is a read that waits for a server which is away. */
export function asksRecovery(values: EngineValues, { shape }: SqlText, { plans }: Route): boolean {
  if (!values.snapshot_enabled || shape.statements.length !== 1) return false;
  return !shape.statements[0]?.changesCatalog && plans.at(-1)?.facts.command === 'SELECT' && plans.every(writesNothing);
}

/** Whether a try may be sent again though nobody knows how it ended. It may have committed, and drawn from a sequence. */
export function mayRepeat({ recovers, obstacle, route }: Pick<Job, 'recovers' | 'obstacle' | 'route'>): boolean {
  return recovers && obstacle === undefined && !route.plans.some(({ advancesSequence }) => advancesSequence);
}

function writesNothing({ facts, residue }: Plan): boolean {
  return facts.writeTables.length === 0 && residue !== Residue.Permanent;
}

/** Runs a read again while its server is lost, or cannot be reached. The read keeps its slot meanwhile. */
export class Recovery {
  constructor(
    private readonly clock: Clock,
    private readonly client: RecoveringClient,
  ) {}

  *run<Result>(job: Job, attempt: () => Task<Result>): Task<Result> {
    const { clock } = this;
    const values = this.client.engineValues();
    const mostRetries = valueOrDefault(values, 'hetu.snapshot.maxRetries');
    const timeoutMs = valueOrDefault(values, 'hetu.snapshot.retryTimeout');
    let deadline: number | undefined;
    for (;;) {
      try {
        return yield* attempt();
      } catch (error) {
        const wasRunning = error instanceof ServerLost;
        if (!wasRunning && !(job.hasNoConnection && isOutage(error))) throw error;
        // The time limit is for one outage, however long the read had run before it.
        if (wasRunning || deadline === undefined) deadline = clock.now() + timeoutMs;
        const leftMs = deadline - clock.now();
        if (job.retries >= mostRetries) throw gaveUp(error, job, `snapshot_max_retries = ${mostRetries}`);
        if (leftMs <= 0) throw gaveUp(error, job, `snapshot_retry_timeout = ${timeoutMs}ms`);
        this.startOver(job, error);
        yield* this.pause(Math.min(pauseBefore(job.retries), leftMs));
      }
    }
  }

  /** The log gets the failed try, and links the next one to it. */
  private startOver(job: Job, cause: SqlError): void {
    const { runs } = this.client;
    const lost = job.run;
    const reason = `retry ${++job.retries} after its server was lost (snapshot_enabled)`;
    lost.resultRows = 0;
    runs.fail(new GatewayError('server-lost', `${cause.message}; it is run again`));
    job.run = Object.assign(runs.start(lost.text, true), {
      stage: 'waiting for connection',
      placement: lost.placement,
      fixedPlan: lost.fixedPlan,
      resource: lost.resource,
      detour: { rerunOf: lost.sequence, reason },
    });
  }

  private *pause(ms: number): Task {
    const { client } = this;
    let isOver = false;
    const stopTimer = this.clock.after(ms, () => {
      isOver = true;
      client.wake();
    });
    try {
      for (client.throwIfCancelled(); !isOver; client.throwIfCancelled()) yield;
    } finally {
      stopTimer();
    }
  }
}

export function isOutage(error: unknown): error is SqlError {
  if (error instanceof GatewayError) return error.reason === 'server-unreachable' || error.reason === 'server-lost';
  return error instanceof SqlError && SERVER_AWAY.test(error.sqlState);
}

/** Spread out, so that the clients of one server do not all return at once. */
function pauseBefore(retry: number): number {
  return Math.min(FIRST_PAUSE_MS * 2 ** (retry - 1), LONGEST_PAUSE_MS) * (1 + Math.random() / 4);
}

function gaveUp({ message }: SqlError, { retries }: Job, limit: string): GatewayError {
  return new GatewayError('server-lost', `${message}; the read was given up after ${retries} retries (${limit})`);
}
