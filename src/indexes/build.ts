import { createHash } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { DuckDBTypeId, type DuckDBValue, quotedIdentifier } from '@duckdb/node-api';
import { fold } from '../engines/duckdb/lexer.js';
import type { Runner } from '../engines/duckdb/runner.js';
import { GatewayError, SqlError } from '../errors.js';
import { describe } from './database.js';
import { type Definition, type IndexData, type IndexedFile, KINDS } from './definition.js';
import { checkPartitions, nullPartitions } from './files/partitions.js';
import { settlingMs, stampAt } from './files/stamps.js';
import { isInteger, type Key, keyMaker } from './keys.js';
import { Dictionary, type KeyBatch, type Kind } from './kinds/kind.js';
import { basisOf } from './layout.js';
import { Pace } from './pace.js';
import type { FileColumn, View } from './view.js';
import type { ListedView } from './views.js';

const MAX_SUMMARY_BYTES = 2 ** 30;

export interface Progress {
  total: number;
  done: number;
  /** Those of `done` that had to be read. */
  read: number;
  /** Those that could not be, with the reason for the first. */
  failed: number;
  failure?: string;
}

/** Makes an index of the files that a view has now, one file at a time. */
export class Build {
  private readonly dictionary = new Dictionary();
  private readonly kind: Kind;

  constructor(
    private readonly definition: Definition,
    private readonly runner: Runner,
    private readonly signal: AbortSignal,
    private readonly progress: Progress,
  ) {
    this.kind = KINDS[definition.kind];
  }

  /** Takes from `old` whatever still holds. */
  async run({ view, listing }: ListedView, old: IndexData | undefined): Promise<IndexData> {
    const { definition, progress, signal, dictionary } = this;
    const { paths, stamps } = await listing.current();
    progress.total = paths.length;
    checkPartitions(paths);
    await sleep(settlingMs(stamps), undefined, { signal }).catch(() => signal.throwIfAborted());
    const column = await view.fileColumn(this.runner, signal, definition.column, paths);
    const basis = basisOf(definition, view, column);
    const reusable = isDeepStrictEqual(old?.basis, basis) ? old : undefined;
    const files = new Map<string, IndexedFile>();
    const pace = new Pace();
    let bytes = 0;
    for (const [at, path] of paths.entries()) {
      signal.throwIfAborted();
      const stamp = stampAt(stamps, at);
      const kept = reusable?.files.get(path);
      const file =
        reusable !== undefined && kept?.stamp === stamp
          ? { ...kept, summary: kept.summary && this.kind.carry(kept.summary, reusable.keys, dictionary) }
          : await this.readFile(view, column, path, stamp).catch((error: unknown) => this.passOver(path, error));
      if (file !== undefined) files.set(path, file);
      bytes += file?.summary?.byteLength ?? 0;
      if (bytes > MAX_SUMMARY_BYTES) throw new GatewayError('limit-exceeded', 'an index may take 1GB');
      progress.done++;
      if (pace.isDue) await pace.rest();
    }
    return { basis, keys: dictionary.keys, files };
  }

  private async readFile(view: View, column: FileColumn, path: string, stamp: string): Promise<IndexedFile> {
    const reader = view.reader([path]);
    const columns = await describe(this.runner, this.signal, `FROM ${reader}`);
    const spelled = JSON.stringify([
      columns.map(({ name, type }) => [name, type.alias, `${type}`]),
      nullPartitions(path),
    ]);
    const shape = createHash('sha256').update(spelled).digest('base64url').slice(0, 22);
    const own = columns.find(({ name }) => fold(name) === column.name);
    let summary: IndexedFile['summary'];
    if (own === undefined) summary = new Uint32Array(0);
    else if (`${own.type}` === `${column.type}` || (isInteger(own.type) && isInteger(column.type))) {
      summary = await this.kind.summarize(this.keysOf(reader, own.name, column), this.dictionary);
    }
    this.progress.read++;
    return { stamp, shape, summary };
  }

  private async *keysOf(reader: string, name: string, { type }: FileColumn): AsyncIterable<KeyBatch> {
    const { runner, signal } = this;
    const keyOf = keyMaker(type) as (value: DuckDBValue) => Key;
    const rows = `(SELECT CAST(${quotedIdentifier(name)} AS ${type}) AS v FROM ${reader}) WHERE v IS NOT NULL`;
    const value = type.typeId === DuckDBTypeId.VARCHAR ? 'encode(v)' : 'v';
    const sql = `SELECT ${value}, count(*) OVER () FROM (${this.kind.select(rows)}) WHERE v IS NOT NULL`;
    const chunks = runner.chunksOf(await runner.use(signal, (connection) => connection.stream(sql)), signal);
    try {
      for (let chunk = await chunks.next(); chunk !== undefined; chunk = await chunks.next()) {
        yield { keys: chunk.getColumnValues(0).map(keyOf), total: Number(chunk.getColumnVector(1).getItem(0)) };
      }
    } finally {
      chunks.close();
    }
  }

  /** A file that is half written now stays out of the index, and so is read by every query. */
  private passOver(path: string, error: unknown): undefined {
    const isOfFile =
      error instanceof SqlError && !(error instanceof GatewayError) && !/^(42501|5[37])/.test(error.sqlState);
    if (!isOfFile) throw error;
    this.progress.failed++;
    this.progress.failure ??= `${path}: ${error.message}`;
    return undefined;
  }
}
