import { join } from 'node:path';
import type { Logger } from 'pino';
import { FIRST_WAREHOUSE, type LiveConfig } from '../config/config.js';
import { valueOrDefault } from '../config/engine-values.js';
import { contains, type FileRules, realPath } from '../engines/duckdb/file-access.js';
import type { Token } from '../engines/duckdb/lexer.js';
import { fold } from '../engines/duckdb/lexer.js';
import { GatewayError, SqlError } from '../errors.js';
import { Build, type Progress } from './build.js';
import type { WithRunner } from './database.js';
import type { Definition, LoadedIndex } from './definition.js';
import { IndexCache } from './storage/cache.js';
import { Damage } from './storage/format.js';
import { Store } from './storage/store.js';
import { CatalogVersion } from './view-names.js';
import { Views } from './views.js';

const MAX_INDEXES = 1000;

export interface Index {
  readonly name: string;
  /** Undefined where it is damaged. */
  readonly definition: Definition | undefined;
  /** False until its first build is over. */
  isStored: boolean;
  /** While a statement builds or drops it. */
  busy?: Progress | undefined;
  damage?: string | undefined;
  /** The text of its view when a query last used it. */
  viewSql?: string;
}

export type DefinedIndex = Index & { readonly definition: Definition };

export interface IndexOptions {
  readonly warehouse: string;
  readonly config: LiveConfig;
  readonly log: Logger;
  readonly rules: FileRules;
  readonly withRunner: WithRunner;
}

/** The file indexes of one DuckDB warehouse. */
export class FileIndexes {
  readonly byName = new Map<string, Index>();
  readonly version = new CatalogVersion();
  readonly counts = { filesRead: 0, filesSkipped: 0, filesIndexed: 0 };
  readonly views: Views;
  readonly cache: IndexCache<Index>;
  readonly withRunner: WithRunner;
  /** Folded. */
  private viewNames: ReadonlySet<string> = new Set();

  private constructor(
    private readonly store: Store,
    readonly options: IndexOptions,
  ) {
    this.withRunner = options.withRunner;
    this.views = new Views(options.withRunner, options.rules);
    this.cache = new IndexCache(options.config().engine, (index) => this.read(index));
  }

  static async open(options: IndexOptions): Promise<FileIndexes> {
    const { warehouse, rules } = options;
    const { engine, dataDir } = options.config();
    const root = engine['hetu.heuristicindex.indexstore.filesystem.profile']?.directory ?? dataDir;
    const directory = await realPath(engine['hetu.heuristicindex.indexstore.uri'] ?? join(root, 'indexes'));
    for (const allowed of await Promise.all(rules.allowed.map(realPath))) {
      if (!contains(allowed, directory) && !contains(directory, allowed)) continue;
      const message = `embedded.allowed-directories has ${allowed}, which would expose the index store ${directory}`;
      throw new GatewayError('bad-value', message);
    }
    const store = new Store(directory, warehouse === FIRST_WAREHOUSE ? '' : `@${encodeURIComponent(warehouse)}`);
    const names = await store.names();
    const indexes = new FileIndexes(store, options);
    for (const name of names) await indexes.adopt(name);
    if (indexes.isEnabled) await indexes.preload();
    return indexes;
  }

  /** In the file. A queue or a session can only switch them off. */
  get isEnabled(): boolean {
    return this.options.config().engine['hetu.heuristicindex.filter.enabled'] === true;
  }

  mayCover(tokens: readonly Token[]): boolean {
    return this.viewNames.size > 0 && tokens.some(({ value }) => this.viewNames.has(fold(value)));
  }

  /** Of the files that a query with these tokens is likely to need. A wrong guess costs only time. */
  startChecks(tokens: readonly Token[]): void {
    const names = new Set(tokens.map(({ value }) => fold(value)));
    for (const index of this.byName.values()) {
      const { definition, viewSql } = index;
      if (definition === undefined || viewSql === undefined || this.cache.peek(index) === undefined) continue;
      if (!names.has(fold(definition.view)) || !names.has(fold(definition.column))) continue;
      // The execution meets the failure again.
      this.views
        .peek(viewSql)
        ?.listing.current()
        .catch(() => {});
    }
  }

  /** Those on views of this folded name, in any schema. */
  on(view: string): DefinedIndex[] {
    const isOn = (index: Index): index is DefinedIndex => index.isStored && fold(index.definition?.view ?? '') === view;
    return [...this.byName.values()].filter(isOn);
  }

  /** `onlyIfCached`: it neither counts as a use nor starts a load. */
  async dataOf(index: Index, onlyIfCached: boolean): Promise<LoadedIndex | undefined> {
    if (index.damage !== undefined) return undefined;
    return onlyIfCached ? this.cache.peek(index) : this.cache.get(index);
  }

  /** From the store, past the cache. Undefined, and reported, if it cannot be read. */
  async read(index: Index): Promise<LoadedIndex | undefined> {
    const { busy } = index;
    try {
      const data = await this.store.readData(index.name);
      index.damage = undefined;
      return data;
    } catch (error) {
      if (this.byName.get(index.name) === index && busy === index.busy) this.report(index, error as Error);
      return undefined;
    }
  }

  /** Creates an index, or brings one up to date. `sql` is its view's. */
  async build(index: DefinedIndex, sql: string, progress: Progress, signal: AbortSignal): Promise<void> {
    if (!index.isStored && this.byName.size >= MAX_INDEXES) {
      throw new GatewayError('limit-exceeded', `a warehouse may have ${MAX_INDEXES} file indexes`);
    }
    await this.occupy(index, progress, async () => {
      const view = await this.views.get(sql);
      const old = index.isStored ? (this.cache.peek(index) ?? (await this.read(index))) : undefined;
      const data = await this.withRunner((runner) =>
        new Build(index.definition, runner, signal, progress).run(view, old),
      );
      signal.throwIfAborted();
      this.cache.put(index, await this.store.write(index.name, index.definition, data));
      index.isStored = true;
      index.damage = undefined;
      this.counts.filesIndexed += progress.read;
    });
  }

  drop(index: Index): Promise<void> {
    return this.occupy(index, { total: 0, done: 0, read: 0, failed: 0 }, async () => {
      await this.store.remove(index.name);
      this.cache.forget(index);
      index.isStored = false;
    });
  }

  countScan(read: number, total: number): void {
    this.counts.filesRead += read;
    this.counts.filesSkipped += total - read;
  }

  close(): Promise<void> {
    this.cache.close();
    return this.views.close();
  }

  /** An index that is not stored when the work ends is gone. */
  private async occupy(index: Index, progress: Progress, work: () => Promise<void>): Promise<void> {
    if (this.byName.get(index.name)?.busy !== undefined) {
      const hint = 'Wait for the statement that works on it, or cancel that.';
      throw new SqlError('55006', `index "${index.name}" is being built or dropped`, { hint });
    }
    if ((this.byName.get(index.name) ?? index) !== index || this.byName.has(index.name) !== index.isStored) {
      throw new SqlError('40001', `index "${index.name}" was created or dropped meanwhile`);
    }
    index.busy = progress;
    this.byName.set(index.name, index);
    try {
      await work();
    } finally {
      index.busy = undefined;
      if (!index.isStored) this.byName.delete(index.name);
      this.listViews();
    }
  }

  private async adopt(name: string): Promise<void> {
    const found = await this.store.readDefinition(name).catch((error: Error) => error);
    const index = { name, definition: found instanceof Error ? undefined : found, isStored: true };
    if (found instanceof Error) this.report(index, found);
    this.byName.set(name, index);
    this.listViews();
  }

  private listViews(): void {
    this.viewNames = new Set(
      [...this.byName.values()].flatMap(({ definition }) => (definition ? fold(definition.view) : [])),
    );
  }

  private async preload(): Promise<void> {
    const { config, log, warehouse } = this.options;
    const wanted = valueOrDefault(config().engine, 'hetu.heuristicindex.filter.cache.preload-indices');
    const names = wanted.map((name) => name.toLowerCase());
    for (const name of names.filter((each) => each !== 'all' && !this.byName.has(each))) {
      log.warn({ warehouse, index: name }, 'an index that is to be preloaded does not exist');
    }
    const chosen = [...this.byName.values()].filter(({ name }) => names.includes('all') || names.includes(name));
    await Promise.all(chosen.filter(({ definition }) => definition).map((index) => this.cache.load(index)));
  }

  private report(index: Index, error: Error): void {
    const { log, warehouse } = this.options;
    const facts = { warehouse, index: index.name, reason: error.message };
    if (!(error instanceof Damage)) log.warn(facts, 'an index could not be loaded');
    else if (index.damage !== error.message) {
      index.damage = error.message;
      log.warn(facts, 'an index is damaged, and is ignored');
    }
  }
}
