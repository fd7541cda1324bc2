import { setTimeout as delay } from 'node:timers/promises';
import { quote } from '../engines/trino/literals.js';
import { quoted } from '../postgres/dialect/quoted.js';
import type { TextRow } from '../statement/plan.js';
import { type Chore, failedScan, GaveWay, roughSize, type Target } from './chore.js';

const LEAST_FILES = 5;
/** Each of Trino's writers leaves a file, so a table can look due right after its rewrite. It then waits for these. */
const LEAST_NEW_FILES = LEAST_FILES - 1;
const SMALL_FILE_BYTES = 32 * 2 ** 20;
const LOOK_EVERY_MS = 500;

type Table = Required<Target>;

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
      const target = { database, schema, table } as Table;
      const reason = await whyDue(ask, target, signal).catch((error: Error) => {
        // A metastore that Hive shares lists Hive's tables here too.
        if (!/Not an Iceberg table|does not exist/.test(error.message)) note(target, error);
      });
      if (reason) chores.push({ ...target, operation: 'OPTIMIZE', reason, run: (stop) => optimize(ask, target, stop) });
    }
  }
  return chores;
}

async function whyDue(ask: AskTrino, target: Table, signal: AbortSignal): Promise<string | undefined> {
  const [[files, bytes] = []] = await ask(smallFilesOf(target), signal);
  if (!files) return undefined;
  const [[added] = []] = await ask(filesSinceRewriteOf(target), signal);
  if (added && Number(added) < LEAST_NEW_FILES) return undefined;
  return `${files} small files of ${roughSize(Number(bytes))} in all`;
}

function smallFilesOf({ database, schema, table }: Table): string {
  return `SELECT sum(file_count), sum(total_size) FROM ${quoted(database, schema, `${table}$partitions`)}
    WHERE file_count >= ${LEAST_FILES} AND total_size < file_count * ${SMALL_FILE_BYTES}`;
}

/** NULL if no snapshot is a rewrite. One that only rewrites manifests is a `replace` too, but deletes no data file. */
function filesSinceRewriteOf({ database, schema, table }: Table): string {
  const snapshots = quoted(database, schema, `${table}$snapshots`);
  return `SELECT sum(if(committed_at > rewritten_at, coalesce(CAST(element_at(summary, 'added-data-files') AS bigint), 0), 0))
    FROM ${snapshots} JOIN (
      SELECT max(committed_at) AS rewritten_at FROM ${snapshots}
      WHERE operation = 'replace' AND element_at(summary, 'deleted-data-files') IS NOT NULL
    ) ON rewritten_at IS NOT NULL`;
}

/**
 * Of a rewrite and a change to its rows, only the first to commit succeeds, and it must not be the rewrite. The last
 * line leaves out this query and the rewrite, whose table may have one of the words in its name.
 */
function changersOf(table: string): string {
  return String.raw`SELECT 1 FROM system.runtime.queries
    WHERE state NOT IN ('FINISHED', 'FAILED') AND regexp_like(query, '(?i)\b(?:delete|update|merge)\b')
      AND strpos(lower(query), lower(${quote(table)})) > 0
      AND NOT regexp_like(query, '^(?:SELECT 1 FROM system\.runtime\.queries|ALTER TABLE)')
    LIMIT 1`;
}

async function optimize(ask: AskTrino, { database, schema, table }: Table, signal: AbortSignal): Promise<void> {
  const obstacle = new AbortController();
  const isOver = new AbortController();
  const look = async (): Promise<void> => {
    if ((await ask(changersOf(table), isOver.signal)).length > 0) throw new GaveWay('a statement is changing its rows');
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
