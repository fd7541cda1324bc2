import { stat } from 'node:fs/promises';
import { basename } from 'node:path';
import { LRUCache } from 'lru-cache';
import type { ClientActivity } from '../../catalog/activity.js';
import type { Sources } from '../../catalog/sources.js';
import { ApiError } from '../api/api-error.js';
import type { Query } from '../api/contract/index.js';
import { type LogEntry, loggedQuery } from './queries.js';
import { linesBackwards, type Position } from './scan.js';

const MAX_CACHED_ENTRIES = 5000;
const MAX_READS_OF_ACCOUNT = 8;

/** Values that columns must have. Put the rarest first: the files are searched for it. */
export type LogFilter = { readonly [Column in keyof LogEntry]?: string | undefined };

export interface PageOptions {
  readonly limit: number;
  readonly maxTextLength: number;
  readonly before?: string | undefined;
}

export interface Page {
  /** The last to end comes first. */
  readonly queries: Query[];
  readonly next: string | null;
}

type Wanted = readonly (readonly [column: keyof LogEntry, value: string])[];

interface Found {
  readonly query: Query;
  readonly start: Position;
}

/** Reads the query log from its end. A question that is asked again reads only what was written since. */
export class LogReader {
  private readonly answers = new LRUCache<string, { readonly upTo: Position; readonly found: readonly Found[] }>({
    max: 200,
    maxSize: MAX_CACHED_ENTRIES,
    sizeCalculation: ({ found }): number => found.length + 1,
  });
  private readonly reads = new Map<string, number>();

  constructor(private readonly sources: Sources) {}

  async read({ isAdmin, facts }: ClientActivity, filter: LogFilter, options: PageOptions): Promise<Page> {
    const own = isAdmin ? {} : { usename: facts.user, warehouse_name: facts.warehouse };
    const wanted = [filter, own].flatMap((each) => Object.entries(each)).filter(([, value]) => value !== undefined);
    const account = JSON.stringify([facts.warehouse, facts.user]);
    const reads = this.reads.get(account) ?? 0;
    if (reads >= MAX_READS_OF_ACCOUNT && !isAdmin) {
      throw new ApiError(429, `an account may search the query log ${MAX_READS_OF_ACCOUNT} times at once`, {
        retryAfterSec: 1,
      });
    }
    this.reads.set(account, reads + 1);
    try {
      return await this.page(wanted as unknown as Wanted, options);
    } finally {
      const left = (this.reads.get(account) ?? 1) - 1;
      if (left > 0) this.reads.set(account, left);
      else this.reads.delete(account);
    }
  }

  private async page(wanted: Wanted, options: PageOptions): Promise<Page> {
    const { limit, before } = options;
    const key = JSON.stringify([wanted, options]);
    const known = this.answers.get(key);
    const { paths, end } = await this.files();
    const upTo = before === undefined ? end : positionOf(before);
    const oldest = Date.now() - this.sources.config().queryLog.retentionMs;
    const fresh = await search(paths, known?.upTo, upTo, wanted, options);
    const all = [...fresh, ...(known?.found ?? [])].slice(0, limit);
    this.answers.set(key, { upTo, found: all });
    const firstFile = basename(paths[0] ?? '');
    const found = all.filter(
      ({ query, start }) => start.file >= firstFile && Date.parse(query.started_at) + query.duration_ms >= oldest,
    );
    const last = found[limit - 1]?.start;
    return { queries: found.map(({ query }) => query), next: last ? `${last.file}:${last.offset}` : null };
  }

  /** Only the measuring holds the log's lock, so a long search delays no write. */
  private async files(): Promise<{ paths: readonly string[]; end: Position }> {
    let measured = { paths: [] as readonly string[], end: { file: '', offset: 0 } };
    await this.sources.queryLog.withFiles(async (paths) => {
      const last = paths.at(-1);
      if (last) measured = { paths, end: { file: basename(last), offset: (await stat(last)).size } };
    });
    return measured;
  }
}

async function search(
  paths: readonly string[],
  from: Position | undefined,
  to: Position,
  wanted: Wanted,
  { limit, maxTextLength }: PageOptions,
): Promise<Found[]> {
  const found: Found[] = [];
  if (from?.file === to.file && from.offset === to.offset) return found;
  const needles = wanted.map(([column, value]) => `"${column}":${JSON.stringify(value)}`);
  for await (const { text, start } of linesBackwards(paths, from, to, needles[0] ?? '{"query_id"')) {
    const entry = needles.every((needle) => text.includes(needle)) ? parse(text) : undefined;
    if (!entry || !wanted.every(([column, value]) => entry[column] === value)) continue;
    if (found.push({ query: loggedQuery(entry, maxTextLength), start }) === limit) break;
  }
  return found;
}

/** Undefined for a line that a crash cut short. */
function parse(line: string): LogEntry | undefined {
  try {
    return JSON.parse(line);
  } catch {
    return undefined;
  }
}

function positionOf(cursor: string): Position {
  const [, file, offset] = /^([\w.-]+):(\d{1,15})$/.exec(cursor) ?? [];
  if (file === undefined)
    throw new ApiError(400, 'before: it must be the `next` of an earlier answer', { field: 'before' });
  return { file, offset: Number(offset) };
}
