import { quotedIdentifier } from '@duckdb/node-api';
import type { Shortcut } from '../../catalog/shortcuts.js';
import { columnNamer } from '../../engines/duckdb/column-names.js';
import { Cursor } from '../../engines/duckdb/cursor.js';
import { applyEdits, bare, type Edit, fold, isName, type Token } from '../../engines/duckdb/lexer.js';
import type { Execution } from '../../engines/engine.js';
import type { FileIndexes } from '../file-indexes.js';
import type { Snapshot } from '../files/listing.js';
import { layoutOf } from '../layout.js';
import { parseQuery, startOf } from '../syntax-tree.js';
import type { View } from '../view.js';
import type { ViewNames } from '../view-names.js';
import { type Choice, Chooser, comparisonsOf, type Usable } from './chooser.js';
import type { Bindings } from './operands.js';
import { type Scan, scansOf } from './scans.js';

/** A longer list costs more to write and to parse than it is likely to save. */
const MAX_LISTED_FILES = 10_000;
const MAX_SCANS = 32;

export interface Rewrite {
  readonly text: string;
  readonly shortcuts: readonly Shortcut[];
}

/** A scan, with the place of its table's name in the text. */
type PlacedScan = Scan & Pick<Edit, 'start' | 'end'>;

interface Prospect {
  readonly view: View;
  readonly snapshot: Snapshot;
  readonly indexes: readonly Usable[];
}

/** Puts, in place of each indexed view that a query filters, the view's own text over fewer files. */
export class Rewriter {
  private scans: readonly PlacedScan[] | undefined;

  /** `start` is where the query begins, which is after an EXPLAIN. */
  constructor(
    private readonly statement: Cursor,
    private readonly start: number,
    private readonly indexes: FileIndexes,
    private readonly names: ViewNames,
  ) {}

  /** A text with the statement's parameters and columns, for which DuckDB need not list all the files. */
  async toDescribe(signal: AbortSignal): Promise<string> {
    const edits: Edit[] = [];
    for (const scan of await this.findScans(signal)) {
      const prospect = await this.prospectOf(scan, signal, true);
      if (prospect !== undefined)
        edits.push(...editsOf(scan, prospect, (prospect.indexes[0] as Usable).layout.anchors));
    }
    return applyEdits(this.statement.text, edits);
  }

  /** A text with the statement's answer, for these values and the files as they are now. */
  async toRun(bindings: Bindings, zone: string, { signal, askedAt }: Execution): Promise<Rewrite> {
    const edits: Edit[] = [];
    const shortcuts: Shortcut[] = [];
    const evaluation = { withRunner: this.indexes.withRunner, zone, signal };
    for (const scan of await this.findScans(signal)) {
      const prospect = await this.prospectOf(scan, signal, false, askedAt);
      const choice = prospect && (await new Chooser(prospect.indexes, bindings, evaluation).choose(scan.filter));
      if (prospect === undefined || choice === undefined) continue;
      const { matching, listed } = filesOf(choice);
      const total = prospect.snapshot.paths.length;
      const edit = editsOf(scan, prospect, listed);
      const read = edit.length > 0 ? matching : total;
      edits.push(...edit);
      this.indexes.countScan(read, total);
      for (const { name } of choice.by) {
        shortcuts.push({ kind: 'file_index', index: name, files_read: read, files_total: total });
      }
    }
    return { text: applyEdits(this.statement.text, edits), shortcuts };
  }

  private async findScans(signal: AbortSignal): Promise<readonly PlacedScan[]> {
    if (this.scans === undefined) {
      const { text, tokens } = this.statement;
      const query = text.slice(this.start);
      const tree = await this.indexes.withRunner((runner) => parseQuery(runner, signal, query));
      const spellsColumns = columnNamer(tokens)('(1 + 1)') !== '?column?';
      const scans = tree === undefined ? [] : scansOf(tree, spellsColumns);
      this.scans = scans
        .slice(0, MAX_SCANS)
        .flatMap((scan) => this.place(scan, this.start + startOf(scan.table, query)));
    }
    return this.scans;
  }

  private place(scan: Scan, start: number): PlacedScan[] {
    const { text, tokens } = this.statement;
    const first = tokens.findIndex((token) => token.start === start);
    const written = tokens.slice(first, first + 2 * scan.path.length - 1);
    const isAsParsed = written.every((token, at) =>
      at % 2 === 1 ? bare(token) === '.' : isName(token) && fold(token.value) === scan.path[at / 2],
    );
    const last = written.at(-1) as Token;
    // A subquery has no schema, by which a column could be named.
    const hasLongColumn = tokens.some(
      ({ value }, at) =>
        fold(value) === scan.path.at(-1) && bare(tokens[at - 1]) === '.' && bare(tokens[at + 1]) === '.',
    );
    const after = new Cursor(text, tokens.slice(first + written.length)).peek();
    const isPlain = bare(tokens[first - 1]) !== 'only' && after !== '*' && after !== ':';
    return first >= 0 && isAsParsed && isPlain && !hasLongColumn ? [{ ...scan, start, end: last.end }] : [];
  }

  private async prospectOf(
    scan: Scan,
    signal: AbortSignal,
    onlyColumns: boolean,
    askedAt?: number,
  ): Promise<Prospect | undefined> {
    const columns = new Set(comparisonsOf(scan.filter).map(({ column }) => column));
    const candidates = this.indexes
      .on(scan.path.at(-1) as string)
      .filter(({ definition }) => columns.has(fold(definition.column)));
    const found = candidates.length > 0 ? await this.names.find(scan.path, signal) : undefined;
    if (found === undefined) return undefined;
    try {
      const { view, listing } = await this.indexes.views.get(found.sql);
      const indexes: Usable[] = [];
      let snapshot: Snapshot | undefined;
      for (const index of candidates.filter(({ definition }) => fold(definition.schema) === fold(found.schema))) {
        const { name, definition } = index;
        const data = await this.indexes.dataOf(index, onlyColumns);
        if (data === undefined) continue;
        index.viewSql = found.sql;
        snapshot ??= await (onlyColumns && !view.unitesColumns ? listing.currentPaths() : listing.current(askedAt));
        const layout = await layoutOf(definition, data, view, snapshot, this.indexes.withRunner).catch(() => undefined);
        if (layout !== undefined) indexes.push({ name, definition, data, layout });
      }
      return snapshot && indexes.length > 0 ? { view, snapshot, indexes } : undefined;
    } catch {
      // SHOW INDEX gives the reason.
      return undefined;
    }
  }
}

function filesOf({ files, by }: Choice): { matching: number; listed: readonly number[] } {
  const { anchors, changed } = by
    .map(({ layout }) => layout)
    .reduce((best, layout) => (layout.changed.length < best.changed.length ? layout : best));
  for (const at of changed) files.add(at);
  const matching = files.size();
  // Where all files have one shape, any of them will do.
  if (anchors.length > 1 || matching === 0) for (const at of anchors) files.add(at);
  return { matching, listed: files.array() };
}

function editsOf({ table, start, end }: PlacedScan, { view, snapshot }: Prospect, listed: readonly number[]): Edit[] {
  if (listed.length > MAX_LISTED_FILES || listed.length === snapshot.paths.length) return [];
  const alias = table.alias === undefined ? ` AS ${quotedIdentifier(table.table_name as string)}` : '';
  return [{ start, end, text: `${view.over(listed.map((at) => snapshot.paths[at] as string))}${alias} ` }];
}
