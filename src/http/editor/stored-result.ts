import type { Column } from '../api/contract/index.js';
import type { TextRow } from '../connection/driver.js';

/** What a string in an array costs beside its text. */
const ROW_OVERHEAD_BYTES = 32;

/** The rows of one result. Each is kept as its JSON, which is compact and whose size is known. */
export class StoredResult {
  bytes = 0;
  isTruncated = false;
  private readonly rows: string[] = [];

  constructor(readonly columns: readonly Column[]) {}

  get rowCount(): number {
    return this.rows.length;
  }

  /** After a row for which there is no room, none is taken: the stored rows are always the first ones. */
  add(row: TextRow, hasRoom: (bytes: number) => boolean): void {
    if (this.isTruncated) return;
    const json = JSON.stringify(row);
    const bytes = Buffer.byteLength(json) + ROW_OVERHEAD_BYTES;
    this.isTruncated = !hasRoom(bytes);
    if (this.isTruncated) return;
    this.rows.push(json);
    this.bytes += bytes;
  }

  page(offset: number, limit: number, maxBytes: number): (string | null)[][] {
    const page: (string | null)[][] = [];
    let bytes = 0;
    for (const json of this.rows.slice(offset, offset + limit)) {
      bytes += Buffer.byteLength(json) + ROW_OVERHEAD_BYTES;
      if (bytes > maxBytes && page.length > 0) break;
      page.push(JSON.parse(json));
    }
    return page;
  }
}
