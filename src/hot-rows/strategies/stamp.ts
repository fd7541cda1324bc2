import { ServerFailure } from '../../own-connections/connection.js';
import { isPlainTime } from '../plain-time.js';
import type { Dialect } from './server/dialect.js';

const CLOCK =
  /^(?:now|sysdate|curdate|current_date|localtimestamp|(?:current|utc|clock|statement|transaction)_timestamp)(?:\(\d?\))?$/;

/** What an increment sets a time column to. */
export interface Stamp {
  readonly column: string;
  /** A time, or a clock such as `now(3)`. */
  readonly value: string;
  /** That of the session which wrote it. */
  readonly zone: string | undefined;
}

export function isStampValue(value: string): boolean {
  return CLOCK.test(value) || isPlainTime(value);
}

/** It checks again, since the stamp may have been read back from a journal or from Redis. */
export function stampSql({ column, value }: Stamp, dialect: Dialect): string {
  if (!isStampValue(value)) throw new ServerFailure('rejected', `the value for ${column} is no time`);
  return CLOCK.test(value) ? value : dialect.text(value);
}
