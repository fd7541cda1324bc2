import { readdir, realpath } from 'node:fs/promises';
import { join } from 'node:path';
import { uninterrupted } from '../../engines/duckdb/runner.js';
import { GatewayError, SqlError } from '../../errors.js';
import { read, type WithRunner } from '../database.js';
import type { Stamper } from './stamper.js';
import { areSame, type Stamps, settlingMs } from './stamps.js';

export const WILDCARD = /[*?[]/;
const MAX_FILES = 100_000;

/** A view's files, in DuckDB's order. It stays the same object for as long as none of them changes. */
export interface Snapshot {
  readonly paths: readonly string[];
  readonly stamps: Stamps;
}

interface Listed {
  readonly paths: readonly string[];
  /** The folders and links that the patterns may pass through. The list holds while their stamps do. */
  readonly folders: readonly string[];
  readonly stamps: Stamps;
  /** A list that was made before this time may have missed a change that the stamps do not show. */
  readonly settlesAt: number;
  readonly isSettled: boolean;
}

/** Knows what DuckDB would make of a view's patterns now, and asks it only after a folder has changed. */
export class Listing {
  private listed: Listed | undefined;
  private last: Snapshot | undefined;
  private running: Promise<unknown> = Promise.resolve();
  private next: Promise<Snapshot> | undefined;
  private latest: { readonly beganAt: number; readonly snapshot: Promise<Snapshot> } | undefined;

  constructor(
    private readonly patterns: readonly string[],
    private readonly stamper: Stamper,
    private readonly withRunner: WithRunner,
  ) {}

  /** Those who ask together share a check, but nobody gets one that began before they asked. */
  current(askedAt = Number.POSITIVE_INFINITY): Promise<Snapshot> {
    if (this.latest !== undefined && this.latest.beganAt > askedAt) return this.latest.snapshot;
    if (this.next === undefined) {
      this.next = this.running.then(() => {
        this.next = undefined;
        this.latest = { beganAt: performance.now(), snapshot: this.check() };
        return this.latest.snapshot;
      });
      this.running = this.next.catch(() => {});
    }
    return this.next;
  }

  /** Its paths are current, but its stamps may be old. */
  async currentPaths(): Promise<Snapshot> {
    const { listed, last } = this;
    return last !== undefined && last.paths === listed?.paths && (await this.holds(listed)) ? last : this.current();
  }

  private async check(): Promise<Snapshot> {
    const { listed, last, stamper } = this;
    const [holds, early] = listed?.isSettled ? await Promise.all([this.holds(listed), stamper.take(listed.paths)]) : [];
    const paths = holds && listed ? listed.paths : await this.list();
    const stamps = holds && early ? early : await stamper.take(paths);
    if (last?.paths === paths && areSame(last.stamps, stamps)) return last;
    if (stamps.some(Number.isNaN)) throw new SqlError('58P01', "one of the view's files is missing or unreadable");
    this.last = { paths, stamps };
    return this.last;
  }

  private async holds({ isSettled, folders, stamps }: Listed): Promise<boolean> {
    return isSettled && areSame(stamps, await this.stamper.take(folders));
  }

  private async list(): Promise<readonly string[]> {
    const before = this.listed;
    const startedAt = performance.now();
    const folders = await foldersOf(this.patterns);
    const stamps = await this.stamper.take(folders);
    const isAsBefore = before !== undefined && equal(before.folders, folders) && areSame(before.stamps, stamps);
    const settlesAt = isAsBefore ? before.settlesAt : performance.now() + settlingMs(stamps);
    const found = await this.expand();
    const paths = before !== undefined && equal(before.paths, found) ? before.paths : found;
    this.listed = { paths, folders, stamps, settlesAt, isSettled: startedAt >= settlesAt };
    return paths;
  }

  private expand(): Promise<string[]> {
    return this.withRunner(async (runner) => {
      const paths: string[] = [];
      for (const pattern of this.patterns) {
        const found = WILDCARD.test(pattern)
          ? (await read(runner, uninterrupted(), `FROM glob($1) LIMIT ${MAX_FILES + 1}`, pattern)).getRows()
          : [[pattern]];
        if (found.length === 0) throw new SqlError('58P01', `no files match ${pattern}`);
        for (const [path] of found) paths.push(path as string);
        if (paths.length > MAX_FILES) throw tooMany('files');
      }
      // DuckDB would take it for a separator in the path of one file.
      if (paths.some((path) => path.includes('\\'))) throw new SqlError('0A000', 'a file has a backslash in its name');
      return paths;
    });
  }
}

const equal = (one: readonly string[], other: readonly string[]): boolean =>
  one.length === other.length && one.every((path, at) => path === other[at]);

const tooMany = (what: string): GatewayError =>
  new GatewayError('limit-exceeded', `an indexed view may have ${MAX_FILES} ${what}`);

/** Everything from each pattern's fixed part down to its depth, whether or not the name matches. */
async function foldersOf(patterns: readonly string[]): Promise<string[]> {
  const folders: string[] = [];
  for (const pattern of patterns.filter((each) => WILDCARD.test(each))) {
    const parts = pattern.split('/');
    const fixed = parts.findIndex((part) => WILDCARD.test(part));
    const queue = [{ path: parts.slice(0, fixed).join('/') || '/', depth: parts.length - fixed }];
    const isEndless = parts.includes('**');
    const seen = new Set<string>();
    for (const { path, depth } of queue) {
      if (folders.push(path) > MAX_FILES) throw tooMany('folders');
      if (isEndless) {
        const real = await realpath(path).catch(() => path);
        if (seen.has(real)) continue;
        seen.add(real);
      } else if (depth === 0) continue;
      for (const entry of await readdir(path, { withFileTypes: true }).catch(() => [])) {
        // What a link leads to may come and go without a change to the link's folder.
        const matters = entry.isSymbolicLink() || (entry.isDirectory() && (isEndless || depth > 1));
        if (matters) queue.push({ path: join(path, entry.name), depth: depth - 1 });
      }
    }
  }
  return folders;
}
