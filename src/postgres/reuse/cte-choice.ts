import type { Revision, SqlText } from '../../statement/shape.js';
import { decode } from '../dialect/encodings.js';
import type { RepeatedCte } from './repeated-ctes.js';

/** A client's text with the gateway's choice for its repeated CTEs. */
export class CteChoice implements Revision {
  readonly bytes: Buffer;
  readonly names: readonly string[];
  /** How many of the client's characters come before each insertion. */
  private readonly places: number[] = [];
  private readonly inserted: Buffer;

  constructor(
    text: SqlText,
    ctes: readonly RepeatedCte[],
    readonly computesOnce: boolean,
  ) {
    this.names = ctes.map(({ name }) => name);
    this.inserted = Buffer.from(computesOnce ? ' MATERIALIZED ' : ' NOT MATERIALIZED ');
    const pieces: Buffer[] = [];
    let copied = 0;
    for (const { bodyAt } of ctes) {
      this.places.push((this.places.at(-1) ?? 0) + [...decode(text.bytes, text.rules.encoding, copied, bodyAt)].length);
      pieces.push(text.bytes.subarray(copied, bodyAt), this.inserted);
      copied = bodyAt;
    }
    this.bytes = Buffer.concat([...pieces, text.bytes.subarray(copied)]);
  }

  positionForClient(position: number): number {
    const { length } = this.inserted;
    return this.places.reduce((moved, at) => (moved > at ? Math.max(at + 1, moved - length) : moved), position);
  }
}
