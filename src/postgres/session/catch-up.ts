import { setTimeout as delay } from 'node:timers/promises';
import { awaitPromise, type Task } from '../../routing/task.js';
import { type Lease, Show } from '../server/lease.js';
import { type Origin, readPosition, TIMELINE } from '../server/origin.js';
import { Answer, runOwn } from '../server/own-statements.js';
import type { Client } from './client.js';
import { LeaseBroken } from './endings.js';
import { awaitsReplies } from './replies.js';

const FIRST_PAUSE_MS = 2;
const LONGEST_PAUSE_MS = 50;
/** For the last question, which is asked at the deadline. */
const GRACE_MS = 1000;

const ASK = `
SELECT CASE WHEN pg_catalog.pg_is_in_recovery() THEN COALESCE(pg_catalog.pg_last_wal_replay_lsn(), '0/0') END,
  (SELECT system_identifier FROM pg_catalog.pg_control_system()), ${TIMELINE}`;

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
    const answer = yield* ask(client, lease, deadline + GRACE_MS);
    if (answer.error) return answer.error.message;
    const [replayed, cluster, timeline] = answer.takeRows('latin1')[0] ?? [];
    if (cluster !== origin.cluster && (replayed || !isVouchedFor)) return 'that server holds another cluster';
    if (cluster === origin.cluster && hasDiverged(origin, Number(timeline), Boolean(replayed))) {
      return 'that server no longer follows the warehouse: one of them has been promoted';
    }
    if (!replayed || readPosition(replayed) >= origin.position) return undefined;
    if (performance.now() >= deadline) {
      return `the replica did not catch up within serverless.catch-up-timeout (${timeoutMs} ms)`;
    }
    yield* awaitPromise(delay(pauseMs), client);
  }
}

/** A server that has fallen silent would not hear a cancel either, so its connection is cut. */
function* ask(client: Client, lease: Lease, deadline: number): Task<Answer> {
  const answer = new Answer();
  runOwn(lease, { sql: ASK }, Show.Nothing, answer);
  lease.sync(Show.Nothing);
  let isSilent = false;
  const timer = setTimeout(() => {
    isSilent = true;
    lease.connection.destroy();
  }, deadline - performance.now());
  try {
    while (awaitsReplies(client, lease)) yield;
  } catch (error) {
    throw isSilent ? new LeaseBroken('that server did not answer within serverless.catch-up-timeout') : error;
  } finally {
    clearTimeout(timer);
  }
  client.throwIfCancelled();
  return answer;
}

/** A replica may show an earlier timeline than it is on, so nothing follows from a warehouse that is one. */
function hasDiverged(origin: Origin, timeline: number, isReplica: boolean): boolean {
  return !origin.isReplica && (isReplica ? timeline > origin.timeline : timeline !== origin.timeline);
}
