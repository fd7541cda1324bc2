import * as mysql from '../mysql/dialect/scrub.js';
import * as postgres from '../postgres/dialect/scrub.js';
import type { SqlText } from '../statement/shape.js';
import type { StatementRun } from './activity.js';
import { truncate } from './text.js';

/** Finding the passwords in a longer text would hold up other clients, so it is shown without any literal. */
const MAX_SCRUBBED_BYTES = 256 * 1024;
const MAX_MESSAGE_LENGTH = 2048;
/** Connection failures, exhausted resources and cancellations, whose messages cite no value. */
const VALUE_FREE_STATE = /^(08|53|57)/;

function dialectOf({ rules }: SqlText): typeof mysql | typeof postgres {
  return rules.dialect === 'mysql' ? mysql : postgres;
}

function isHuge({ bytes }: SqlText): boolean {
  return bytes.length > MAX_SCRUBBED_BYTES;
}

export function shownText(
  { text, statement }: Pick<StatementRun, 'text' | 'statement'>,
  maxLength: number,
  redact = false,
): string {
  return truncate(redact || isHuge(text) ? statement.normalized : dialectOf(text).scrubText(text), maxLength);
}

/** A server may echo a value anywhere in a message, so redaction withholds all of it. */
export function shownMessage(
  { text, error }: Pick<StatementRun, 'text' | 'error'>,
  redact: boolean,
): string | undefined {
  if (!error) return undefined;
  if ((redact || isHuge(text)) && !VALUE_FREE_STATE.test(error.sqlState))
    return `error ${error.sqlState} (message redacted)`;
  return truncate(isHuge(text) ? error.message : dialectOf(text).scrubMessage(error.message, text), MAX_MESSAGE_LENGTH);
}

/** Why another server did not run it, which may be that server's own message. */
export function shownFallback({ text, detour }: StatementRun, redact: boolean): string | undefined {
  if (detour?.fallback === undefined) return undefined;
  return redact || isHuge(text) ? '(redacted)' : truncate(detour.fallback, MAX_MESSAGE_LENGTH);
}
