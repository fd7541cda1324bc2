import type { Column, EncodedRows, Execution, FormatValue, Result, Row } from '../engine.js';
import { resultOf } from '../engine.js';
import { notTrino, type Page } from './page.js';
import type { TrinoQuery } from './query.js';
import { RowReader } from './rows.js';
import { type Effect, isWrite } from './statement-text.js';

/** Trino's names for commands, where PostgreSQL's tag is another. */
const TAGS: Readonly<Record<string, string>> = { 'SET SESSION': 'SET', 'RESET SESSION': 'RESET' };

/** Waits for the first rows, or for the end of a statement that has none to show. */
export async function openResult(query: TrinoQuery, effect: Effect, notice: Execution['notice']): Promise<Result> {
  const writes = isWrite(effect);
  // Under EXPLAIN ANALYZE Trino still names the update, though the row is its plan and not its count.
  const updateOf = (page: Page): string | undefined => (effect === 'explained write' ? undefined : page.updateType);
  let page: Page | undefined;
  let rows: Page | undefined;
  let rowCount: number | undefined;
  // Even a write that returns rows, as under EXPLAIN ANALYZE, is read to its end: only that says that it committed.
  for (let next = await query.read(); next; next = rows && !writes ? undefined : await query.read()) {
    page = next;
    rowCount ??= next.updateCount;
    if (next.data && !updateOf(next)) rows ??= next;
  }
  const updateType = updateOf(page as Page);
  if (updateType === undefined && page?.columns?.length) return new TrinoResult(query, rows ?? page, writes, notice);
  if (rows) throw notTrino();
  const fillsTable = updateType === 'CREATE TABLE' && rowCount !== undefined;
  return { ...resultOf([], rowCount), command: fillsTable ? 'SELECT' : (TAGS[updateType ?? ''] ?? updateType) };
}

class TrinoResult implements Result {
  readonly columns: readonly Column[];
  private readonly rows: RowReader;
  private isClosed = false;

  constructor(
    private readonly query: TrinoQuery,
    { columns = [], data }: Page,
    private readonly hasCommitted: boolean,
    notice: Execution['notice'],
  ) {
    let hasWarned = false;
    this.rows = new RowReader(columns, (text) => {
      const message = `${text} occurs twice, and Trino does not say which is meant; such times are read as the first. Select them AT TIME ZONE 'UTC'`;
      if (!hasWarned) notice({ severity: 'WARNING', sqlState: '01000', message });
      hasWarned = true;
    });
    this.columns = this.rows.columns;
    this.rows.begin(data);
  }

  async next(): Promise<readonly Row[] | undefined> {
    return (await this.fill()) ? this.rows.values() : undefined;
  }

  async nextEncoded(limit: number, format: FormatValue): Promise<EncodedRows | undefined> {
    return (await this.fill()) ? this.rows.encoded(limit, format) : undefined;
  }

  close(): void {
    if (this.isClosed) return;
    this.isClosed = true;
    this.rows.begin();
    void this.query.stop();
  }

  private async fill(): Promise<boolean> {
    const { query, rows } = this;
    const { signal } = query.request;
    try {
      while (!this.isClosed) {
        if (!this.hasCommitted) signal.throwIfAborted();
        if (rows.hasRows) return true;
        const page = await query.read();
        if (!page) break;
        rows.begin(page.data);
      }
      return false;
    } catch (error) {
      this.close();
      await query.ended;
      throw signal.aborted ? signal.reason : error;
    }
  }
}

export async function allRows(result: Result): Promise<Row[]> {
  const rows: Row[] = [];
  for (let batch = await result.next(); batch; batch = await result.next()) for (const row of batch) rows.push(row);
  return rows;
}
