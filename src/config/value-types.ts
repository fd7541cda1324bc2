import { isIP } from 'node:net';
import { homedir } from 'node:os';
import { resolve } from 'node:path';
import { BadValue } from './config-error.js';

export interface ValueType<T> {
  readonly name: string;
  /** The values allowed, in words. */
  readonly range?: string;
  /** Values of this type can hold a password, so their text is never printed: only what `show` gives. */
  readonly secret?: boolean;
  readonly mayBeEmpty?: boolean;
  /** Double quotes mean something in it, as in SQL. */
  readonly takesQuotes?: boolean;
  /** Quotes and `#` may be part of it, as of a password. */
  readonly takesAnyText?: boolean;
  /** Another program reads the text, so references to the environment stay in it. */
  readonly verbatim?: boolean;
  /** Throws `BadValue`. Relative paths start at `baseDir`. */
  parse(text: string, baseDir: string): T;
  /** How to print a value, where that differs from the text it was read from. */
  show?(value: T): string;
}

export const MASK = '***';

export const boolean: ValueType<boolean> = {
  name: 'boolean',
  parse: (text): boolean => oneOf('true', 'false').parse(text, '') === 'true',
};

export function integer(min: number, max: number): ValueType<number> {
  const range = `${min} to ${max}`;
  return {
    name: 'integer',
    range,
    parse(text): number {
      if (!/^[+-]?\d+$/.test(text)) throw new BadValue(`must be a whole number in plain digits, ${range}`);
      const value = Number(text);
      if (value < min || value > max) throw new BadValue(`is out of range, must be ${range}`);
      return value;
    },
  };
}

export const powerOfTwo: ValueType<number> = {
  name: 'integer',
  range: 'a power of 2, up to 1024',
  parse(text): number {
    const value = integer(1, 1024).parse(text, '');
    if (!Number.isInteger(Math.log2(value))) throw new BadValue('must be a power of 2, such as 4, 8 or 16');
    return value;
  },
};

export const fraction: ValueType<number> = {
  name: 'number',
  range: '0 to 1',
  parse(text): number {
    if (!/^\d*\.?\d+$/.test(text) || Number(text) > 1) throw new BadValue('must be a number from 0 to 1, such as 0.9');
    return Number(text);
  },
};

export function oneOf<const Choice extends string>(...choices: Choice[]): ValueType<Choice> {
  const range = choices.join(', ');
  return {
    name: 'enum',
    range,
    parse(text): Choice {
      const choice = choices.find((each) => each.toLowerCase() === text.toLowerCase());
      if (choice === undefined) throw new BadValue(`must be one of ${range}`);
      return choice;
    },
  };
}

export const string: ValueType<string> = { name: 'string', parse: (text): string => text };

export const password: ValueType<string> = { ...string, secret: true, takesAnyText: true, show: (): string => MASK };

export const address: ValueType<string> = {
  name: 'string',
  parse(text): string {
    const bare = text.replace(/^\[(.*)\]$/, '$1');
    if (!isIP(bare) && !/^[\w.-]+$/.test(bare))
      throw new BadValue('must be an IP address or a host name, with no port');
    return bare;
  },
};

export const path: ValueType<string> = {
  name: 'path',
  parse: (text, baseDir): string => resolve(baseDir, text.replace(/^~(?=\/|$)/, homedir)),
  show: (value): string => value,
};

export function listOf(item: ValueType<string>): ValueType<readonly string[]> {
  return {
    name: `list of ${item.name}s`,
    mayBeEmpty: true,
    takesQuotes: item.takesQuotes === true,
    secret: item.secret === true,
    parse: (text, baseDir): string[] =>
      text
        .split(',')
        .map((each) => each.trim())
        .filter((each) => each !== '')
        .map((each) => item.parse(each, baseDir)),
    show: (value): string => value.join(','),
  };
}

/** A limit that `none` switches off. */
export function orNone(limit: ValueType<number>): ValueType<number> {
  return {
    name: limit.name,
    range: `${limit.range}, or none`,
    parse(text, baseDir): number {
      if (text.toLowerCase() === 'none') return Infinity;
      try {
        return limit.parse(text, baseDir);
      } catch (error) {
        throw new BadValue(`${(error as BadValue).message}; "none" switches it off`);
      }
    },
  };
}
