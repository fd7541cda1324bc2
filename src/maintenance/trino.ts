import { setTimeout as delay } from 'node:timers/promises';
import { quoted } from '../postgres/dialect/quoted.js';
import type { TextRow } from '../statement/plan.js';
import { type Chore, failedScan, GaveWay, roughSize, type Target } from './chore.js';

const LEAST_FILES = 5;
const SMALL_FILE_BYTES = 32 * 2 ** 20;
const LOOK_EVERY_MS = 500;

/**
 * Of a rewrite and a change to its rows, only the first to commit succeeds, and it must not be the rewrite. The
 * brackets keep this query from finding itself.
 */
const CHANGERS = String.raw`
  SELECT 1 FROM system.runtime.queries
  WHERE state NOT IN ('FINISHED', 'FAILED') AND regexp_like(query, '(?i)\b(?:d[e]lete|u[p]date|m[e]rge)\b')
    AND strpos(lower(query), lower(TABLE_NAME)) > 0
  LIMIT 1`;

/** After an abort it settles once Trino has been told to stop. */
export type AskTrino = (sql: string, signal: AbortSignal) => Promise<TextRow[]>;

/** Trino's only maintenance that changes no answer and removes no snapshot: it rewrites small Iceberg files as large ones. */
export async function findTrinoChores(ask: AskTrino, signal: AbortSignal): Promise<Chore[]> {
  const chores: Chore[] = [];
  const note = (target: Target, error: unknown): TextRow[] => {
    signal.throwIfAborted();
    chores.push(failedScan(target, error));
    return [];
  };
  const catalogs = await ask(
    "SELECT catalog_name FROM system.metadata.catalogs WHERE connector_name = 'iceberg'",
    signal,
  );
  for (const [database] of catalogs as string[][]) {
    const listing = `SELECT table_schema, table_name FROM ${quoted(database)}.information_schema.tables
      WHERE table_type = 'BASE TABLE' AND table_schema <> 'information_schema'`;
    const tables = await ask(listing, signal).catch((error: unknown) => note({ database }, error));
    for (const [schema, table] of tables as string[][]) {
      const target = { database, schema, table } as Required<Target>;
      const [[files, bytes] = []] = await ask(smallFilesOf(target), signal).catch((error: Error) =>
        // A metastore that Hive shares lists Hive's tables here too.
        /Not an Iceberg table|does not exist/.test(error.message) ? [] : note(target, error),
      );
      if (!files) continue;
      const reason = `${files} small files of ${roughSize(Number(bytes))} in all`;
      chores.push({ ...target, operation: 'OPTIMIZE', reason, run: (stop) => optimize(ask, target, stop) });
    }
  }
  return chores;
}

function smallFilesOf({ database, schema, table }: Required<Target>): string {
  return `SELECT sum(file_count), sum(total_size) FROM ${quoted(database, schema, `${table}$partitions`)}
    WHERE file_count >= ${LEAST_FILES} AND total_size < file_count * ${SMALL_FILE_BYTES}`;
}

async function optimize(
  ask: AskTrino,
  { database, schema, table }: Required<Target>,
  signal: AbortSignal,
): Promise<void> {
  const obstacle = new AbortController();
  const isOver = new AbortController();
  const changers = CHANGERS.replace('TABLE_NAME', () => `'${table.replaceAll("'", "''")}'`);
  const look = async (): Promise<void> => {
    if ((await ask(changers, isOver.signal)).length > 0) throw new GaveWay('a statement is changing its rows');
  };
  const keepWatch = async (): Promise<void> => {
    for (;;) await delay(LOOK_EVERY_MS, undefined, { signal: isOver.signal }).then(look);
  };
  await look();
  const watching = keepWatch().catch((error: unknown) => obstacle.abort(error));
  const stop = AbortSignal.any([signal, obstacle.signal]);
  try {
    await ask(`ALTER TABLE ${quoted(database, schema, table)} EXECUTE optimize`, stop);
  } catch (error) {
    throw stop.reason ?? error;
  } finally {
    isOver.abort();
    await watching;
  }
}
