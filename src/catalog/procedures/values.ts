import { NO_LIMIT } from '../../admission/queue-properties.js';
import { GatewayError } from '../../errors.js';
import { cite } from '../text.js';

const MAX_NAME_LENGTH = 128;

export function badValue(what: string, value: string, expected: string): GatewayError {
  return new GatewayError('bad-value', `invalid ${what} ${cite(value)}: it must be ${expected}`);
}

export function readInteger(what: string, value: string, min: number, max: number): number {
  const number = /^\s*[+-]?\d+\s*$/.test(value) ? Number(value) : Number.NaN;
  if (number >= min && number <= max) return number;
  throw badValue(what, value, `a whole number from ${min} to ${max}`);
}

/** A number in the range, or -1 for none. */
export function readAmount(what: string, value: string, min: number, max: number): number {
  const number = /^\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?\s*$/i.test(value) ? Number(value) : Number.NaN;
  if (number === NO_LIMIT || (number >= min && number <= max)) return number;
  throw badValue(what, value, `a number from ${min} to ${max}, or ${NO_LIMIT} for none`);
}

export function readBoolean(what: string, value: string): boolean {
  return ['true', 'on', 't', '1'].includes(readChoice(what, value, ['true', 'false', 'on', 'off', 't', 'f', '1', '0']));
}

export function readChoice<T extends string>(what: string, value: string, choices: readonly T[]): T {
  const choice = choices.find((each) => each === value.trim().toLowerCase());
  if (choice === undefined) throw badValue(what, value, `one of ${choices.join(', ')}`);
  return choice;
}

export function checkName(what: string, name: string): void {
  if (name.trim() === '' || name.length > MAX_NAME_LENGTH || /\p{Cc}/u.test(name)) {
    throw badValue(`${what} name`, name, `1 to ${MAX_NAME_LENGTH} printable characters`);
  }
}

export function checkRoom(count: number, max: number, owner: string, things: string): void {
  if (count >= max) throw new GatewayError('limit-exceeded', `${owner} already has the limit of ${max} ${things}`);
}
