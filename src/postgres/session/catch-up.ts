import { setTimeout as delay } from 'node:timers/promises';
import { awaitPromise, type Task } from '../../routing/task.js';
import { type Lease, Show } from '../server/lease.js';
import { type Origin, readPosition } from '../server/origin.js';
import { Answer, runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import { awaitsReplies } from './replies.js';

const FIRST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 50;

const ASK = `
SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN COALESCE(pg_catalog.pg_last_wal_replay_lsn(), '0/0') END,
  (SELECT system_identifier FROM pg_catalog.pg_control_system())`;

export interface CatchUp {
  readonly origin: Origin;
  readonly timeoutMs: number;
  /** The admin has said that this server has this warehouse's data, so it need not be a physical replica. */
  readonly isVouchedFor: boolean;
}

/** Waits until the leased server has replayed all that the warehouse had written. Returns why it has not. */
export function* catchUp(
  client: Client,
  lease: Lease,
  { origin, timeoutMs, isVouchedFor }: CatchUp,
): Task<string | undefined> {
  const deadline = performance.now() + timeoutMs;
  for (let pauseMs = FIRST_PAUSE_MS; ; pauseMs = Math.min(2 * pauseMs, LONGEST_PAUSE_MS)) {
    const answer = new Answer();
    runOwn(lease, { sql: ASK }, Show.Nothing, answer);
    lease.sync(Show.Nothing);
    while (awaitsReplies(client, lease)) yield;
    client.throwIfCancelled();
    if (answer.error) return answer.error.message;
    const [replayed, cluster] = answer.takeRows('latin1')[0] ?? [];
    if (cluster !== origin.cluster && (replayed || !isVouchedFor)) return 'that server holds another cluster';
    if (!replayed || readPosition(replayed) >= origin.position) return undefined;
    if (performance.now() >= deadline) {
      return `the replica did not catch up within serverless.catch-up-timeout (${timeoutMs} ms)`;
    }
    yield* awaitPromise(delay(pauseMs), client);
  }
}
