import { setTimeout as delay } from 'node:timers/promises';
import { type Connection, isFailure } from '../own-connections/connection.js';
import { GaveWay } from './chore.js';

/** The longest that a catalog query may take, and that a server may take to stop. */
const SILENCE_MS = 30_000;

export type Connect = () => Promise<Connection>;

export interface Watch {
  readonly everyMs: number;
  /** Gives a row with the reason, if the statement is in somebody's way. */
  readonly obstacle: string;
  readonly cancel: string;
}

export async function withConnection<Result>(
  connect: Connect,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = await connect();
  try {
    return await work(connection);
  } finally {
    await impatiently(connection, connection.end()).catch(() => connection.destroy());
  }
}

/** The rows of the last statement. A server that is silent for too long loses the connection. */
export async function ask(connection: Connection, ...statements: string[]): Promise<(string | null)[][]> {
  return (await impatiently(connection, connection.run(statements))).at(-1)?.map((row) => [...row]) ?? [];
}

/** Runs a long statement on `worker`, while `watcher` looks for a reason to stop it. */
export async function runWatched(
  { worker, watcher }: { readonly worker: Connection; readonly watcher: Connection },
  sql: string,
  watch: Watch,
  signal: AbortSignal,
): Promise<void> {
  let isOver = false;
  let stoppedBy: unknown;
  const look = async (): Promise<void> => {
    const reason = (await ask(watcher, watch.obstacle))[0]?.[0];
    stoppedBy = signal.reason ?? (reason ? new GaveWay(reason) : undefined);
  };
  const keepWatch = async (): Promise<void> => {
    for (await delay(watch.everyMs); !isOver && !stoppedBy; await delay(stoppedBy ? 0 : watch.everyMs)) await look();
    // A cancel that overtakes its statement is lost.
    for (const end = performance.now() + SILENCE_MS; !isOver; await delay(watch.everyMs)) {
      if (performance.now() > end) throw stoppedBy;
      await ask(watcher, watch.cancel);
    }
  };
  await look();
  if (stoppedBy) throw stoppedBy;
  const watching = keepWatch().catch(async (error: unknown) => {
    stoppedBy ??= error;
    worker.destroy();
  });
  try {
    await worker.run([sql]);
  } catch (error) {
    throw stoppedBy ?? (isFailure(error, 'locked') ? new GaveWay('the table is in use') : error);
  } finally {
    isOver = true;
    await watching;
  }
}

function impatiently<Result>(connection: Connection, work: Promise<Result>): Promise<Result> {
  const timer = setTimeout(() => connection.destroy(), SILENCE_MS).unref();
  return work.finally(() => clearTimeout(timer));
}
