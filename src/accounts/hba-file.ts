import { isIP } from 'node:net';
import { type Field, splitFields, type Token } from './hba-fields.js';
import type { HbaMethod, HbaRule, NamePattern } from './hba-rules.js';
import { type Network, ownNetworks, parseCidr, parseMasked } from './network.js';
import { forEachLine } from './text-file.js';

const TRANSPORTS: ReadonlyMap<string, HbaRule['transport']> = new Map([
  ['host', 'any'],
  ['hostnogssenc', 'any'],
  ['hostssl', 'tls'],
  ['hostnossl', 'plain'],
]);
/** Connections of these types never reach the gateway. */
const SKIPPED_TYPES: readonly string[] = ['local', 'hostgssenc'];
const METHODS: readonly HbaMethod[] = ['scram-sha-256', 'md5', 'password', 'trust', 'reject'];
const DATABASE_KEYWORDS: ReadonlyMap<string, NamePattern[]> = new Map<string, NamePattern[]>([
  ['all', [{ kind: 'all' }]],
  ['sameuser', [{ kind: 'sameuser' }]],
  ['samerole', [{ kind: 'samerole' }]],
  ['samegroup', [{ kind: 'samerole' }]],
  ['replication', []],
]);
const INVISIBLE = /(?![ \t])[\p{Cc}\p{Cf}\p{Z}]/u;
const WRONG_QUOTE = /[\p{Pi}\p{Pf}„‚]|^'/u;

/** Reads pg_hba.conf. Whatever cannot be enforced is an error, since skipping it could let somebody in. */
export function parseHbaFile(text: string, file: string): HbaRule[] {
  const rules: HbaRule[] = [];
  let record = '';
  // The added line ends a record whose last line is continued.
  forEachLine(`${text}\n`, file, (line, number) => {
    record += line.replace(/\\$/, '');
    if (line.endsWith('\\')) return;
    const rule = parseRecord(splitFields(record), number);
    if (rule) rules.push(rule);
    record = '';
  });
  if (rules.length === 0) throw new Error(`${file} has no host, hostssl or hostnossl rule, so nobody could log in`);
  return rules;
}

function parseRecord(fields: Field[], line: number): HbaRule | undefined {
  if (fields.length === 0) return undefined;
  const list = (what: string): Field => {
    const field = fields.shift();
    if (!field) throw new Error(`the line ends before its ${what}`);
    return field;
  };
  const word = (what: string): string => {
    const field = list(what);
    if (field.length > 1) throw new Error(`the ${what} cannot be a list`);
    return field[0].text.toLowerCase();
  };

  const type = word('connection type');
  if (SKIPPED_TYPES.includes(type)) return undefined;
  const transport = TRANSPORTS.get(type);
  if (!transport) throw new Error(`"${type}" is not supported: a line starts with host, hostssl, hostnossl or local`);
  const databases = list('database').flatMap(parseDatabase);
  if (databases.length === 0) return undefined;
  const users = list('user').map(parseUser);
  const address = word('address');
  const networks = isIP(address) ? [parseMasked(address, word('mask'))] : parseNetworks(address);
  const name = word('method');
  const method = METHODS.find((known) => known === name);
  if (!method) throw new Error(`method "${name}" is not supported: use one of ${METHODS.join(', ')}`);
  const [option, value] = fields[0]?.[0].text.split('=') ?? [];
  if (value !== undefined) throw new Error(`option "${option}" is not supported`);
  if (option !== undefined) throw new Error('there is text after the method: a comment starts with #');
  return { line, transport, databases, users, networks, method };
}

function parseDatabase(token: Token): NamePattern[] {
  return (!token.quoted && DATABASE_KEYWORDS.get(token.text)) || [parseName(token, [...DATABASE_KEYWORDS.keys()])];
}

function parseUser(token: Token): NamePattern {
  if (!token.quoted && token.text === 'all') return { kind: 'all' };
  if (!token.quoted && token.text.startsWith('+'))
    return { kind: 'member', name: plainName({ ...token, text: token.text.slice(1) }) };
  return parseName(token, ['all']);
}

function parseName({ text, quoted }: Token, keywords: readonly string[]): NamePattern {
  if (text.startsWith('/')) throw new Error(`regular expression "${text}" is not supported: list the names`);
  if (!quoted && text.startsWith('@')) throw new Error(`included file "${text}" is not supported: list the names`);
  if (!quoted && keywords.includes(text.toLowerCase())) {
    throw new Error(`${text} is ambiguous: write ${text.toLowerCase()} for the keyword, or "${text}" for a name`);
  }
  return { kind: 'name', name: plainName({ text, quoted }) };
}

/** A name that only looks right matches nobody, and a reject rule with it would silently let its user in. */
function plainName({ text, quoted }: Token): string {
  if (text === '') throw new Error('a name is empty');
  const refuse = (pattern: RegExp, remedy: string): void => {
    const code = pattern.exec(text)?.[0].codePointAt(0)?.toString(16).toUpperCase().padStart(4, '0');
    if (code) throw new Error(`${JSON.stringify(text)} has the character U+${code}: ${remedy}`);
  };
  refuse(INVISIBLE, 'type the name again without it');
  if (!quoted) refuse(WRONG_QUOTE, 'put the name in straight double quotes');
  return text;
}

function parseNetworks(address: string): Network[] {
  if (address === 'all') return [parseCidr('0.0.0.0/0'), parseCidr('::/0')];
  if (address === 'samehost' || address === 'samenet') return ownNetworks(address);
  if (address.includes('/')) return [parseCidr(address)];
  throw new Error(`"${address}" is not an IP address, and host names are not supported`);
}
