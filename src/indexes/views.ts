import { LRUCache } from 'lru-cache';
import { checkFileAccess, type FileRules } from '../engines/duckdb/file-access.js';
import { tokenize } from '../engines/duckdb/lexer.js';
import { uninterrupted } from '../engines/duckdb/runner.js';
import type { WithRunner } from './database.js';
import { Listing } from './files/listing.js';
import { Stamper } from './files/stamper.js';
import { View } from './view.js';

const MAX_VIEWS = 200;

export interface ListedView {
  readonly view: View;
  readonly listing: Listing;
}

/** The indexed views by their text, each with what is known of its files. All sessions share them. */
export class Views {
  private readonly stamper = new Stamper();
  private readonly known = new LRUCache<string, ListedView>({ max: MAX_VIEWS });

  constructor(
    private readonly withRunner: WithRunner,
    private readonly rules: FileRules,
  ) {}

  /** Fails, with the reason, for a view that cannot be indexed. */
  async get(sql: string): Promise<ListedView> {
    const known = this.known.get(sql);
    if (known !== undefined) return known;
    const view = await this.withRunner((runner) => View.read(runner, uninterrupted(), sql));
    // The view may be older than the rules, and a skipped file never meets DuckDB's own check.
    const reader = view.reader(view.patterns);
    await checkFileAccess(reader, tokenize(reader), this.rules);
    const listed = this.known.get(sql) ?? { view, listing: new Listing(view.patterns, this.stamper, this.withRunner) };
    this.known.set(sql, listed);
    return listed;
  }

  peek(sql: string): ListedView | undefined {
    return this.known.peek(sql);
  }

  close(): Promise<void> {
    return this.stamper.close();
  }
}
