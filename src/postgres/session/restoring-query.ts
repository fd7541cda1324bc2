import type { SqlText } from '../../statement/shape.js';
import { decode } from '../dialect/encodings.js';
import { statementRanges } from '../dialect/sql-text.js';
import { writeQuery } from '../protocol/frontend.js';
import { MessageWriter } from '../protocol/writer.js';
import type { Tenancy } from './tenancy.js';

interface Insertion {
  /** The number of the client's characters before it. */
  readonly at: number;
  readonly length: number;
}

/**
 * A Query of several statements, with one of ours behind each RESET that must bring back a start-up setting.
 * It stays one Query, since only that gives the server's own rules for several statements.
 */
export class RestoringQuery {
  readonly message: Buffer;
  private readonly insertions: Insertion[] = [];

  /** `restores`: our statements, by the index of the client's that each follows. */
  private constructor(
    text: SqlText,
    readonly restores: ReadonlyMap<number, string>,
  ) {
    const ranges = statementRanges(text);
    const pieces: Buffer[] = [];
    let copied = 0;
    let at = 0;
    for (const [index, sql] of restores) {
      const end = ranges[2 * index + 1] as number;
      at += [...decode(text.bytes, text.rules.encoding, copied, end)].length;
      this.insertions.push({ at, length: sql.length });
      pieces.push(text.bytes.subarray(copied, end), Buffer.from(sql));
      copied = end;
    }
    const writer = new MessageWriter();
    writeQuery(writer, Buffer.concat([...pieces, text.bytes.subarray(copied)]));
    this.message = writer.take();
  }

  /** Undefined if the text can go as it is. */
  static of(text: SqlText, tenancy: Tenancy): RestoringQuery | undefined {
    const restores = new Map<number, string>();
    for (const [index, statement] of text.shape.statements.entries()) {
      const calls = tenancy
        .loginSettingsResetBy(statement)
        .map(([name, value]) => `pg_catalog.set_config(${literal(name)}, ${literal(value)}, false)`);
      if (calls.length > 0) restores.set(index, `;SELECT ${calls.join(', ')}`);
    }
    return restores.size > 0 ? new RestoringQuery(text, restores) : undefined;
  }

  /** Where a place in the server's text lies in the client's. */
  positionForClient(position: number): number {
    return this.insertions.reduce((moved, { at, length }) => (moved > at + length ? moved - length : moved), position);
  }
}

/** Plain ASCII that means the same bytes under every encoding and string setting. */
function literal(bytes: string): string {
  return `E'${Buffer.from(bytes, 'latin1').toString('hex').replace(/../g, '\\x$&')}'`;
}
