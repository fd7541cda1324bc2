import { Residue } from '../../statement/plan.js';
import type { GovernedCommand } from '../../statement/shape.js';
import { Kind } from './lexer.js';
import { findOuter, nameOf, type Token, type Tokens, textAt, words } from './tokens.js';

/** What the keywords of a statement say, whether or not it parses. */
export interface Command {
  readonly commandTag: string;
  readonly governedAs: GovernedCommand | undefined;
  readonly changesCatalog: boolean;
  readonly changesAccess: boolean;
  readonly needsDatabaseIdle: string | undefined;
  readonly residue: Residue;
}

const QUERIES = words('select values table from pivot unpivot summarize with');
const CURSOR_COMMANDS = words('declare fetch move');
const WRITES = words('insert update delete merge');
const DEFINITIONS = words('create alter drop');
const CATALOG_CHANGES = words('create alter drop grant revoke reassign import attach detach do');
const ACCESS_OBJECTS = words('role user group database owned');
const INSPECTABLE = words('listen unlisten close discard drop do call');
/** They can run a trigger, an event trigger, a new default or a view's query, none of which is looked up. */
const MAY_RUN_USER_CODE = words('truncate alter refresh reindex grant revoke comment security import');
const MODIFIERS = words('or replace global local temp temporary unlogged unique recursive constraint persistent');
/** Words that the name of an object type goes on after. */
const OBJECT_PREFIXES = words('materialized foreign data event access text search default large');
const TAGS: ReadonlyMap<string, string> = new Map(
  Object.entries({
    start: 'START TRANSACTION',
    end: 'COMMIT',
    abort: 'ROLLBACK',
    declare: 'DECLARE CURSOR',
    close: 'CLOSE CURSOR',
    truncate: 'TRUNCATE TABLE',
    lock: 'LOCK TABLE',
    refresh: 'REFRESH MATERIALIZED VIEW',
    analyse: 'ANALYZE',
  }),
);
const MAX_TAG_LENGTH = 40;

export function commandOf(tokens: Tokens, readValue: (literal: Token) => string): Command {
  const verb = verbOf(tokens);
  let objectAt = 1;
  while (MODIFIERS.has(textAt(tokens, objectAt))) objectAt++;
  const object = DEFINITIONS.has(verb) ? textAt(tokens, objectAt) : '';
  const temporary = verb === 'create' && tokens.slice(1, objectAt).some(({ text }) => text.startsWith('temp'));
  return {
    commandTag: tagOf(tokens, verb, objectAt).toUpperCase().slice(0, MAX_TAG_LENGTH),
    governedAs: governedCommand(tokens, verb, object),
    changesCatalog: CATALOG_CHANGES.has(verb) && !temporary,
    changesAccess: verb === 'revoke' || verb === 'reassign' || (verb !== 'create' && ACCESS_OBJECTS.has(object)),
    needsDatabaseIdle: object === 'database' ? idleDatabase(tokens, verb, readValue) : undefined,
    residue: temporary ? Residue.Inspectable : residueOf(tokens, verb),
  };
}

function verbOf(tokens: Tokens): string {
  const first = tokens.find(({ text }) => text !== '(');
  if (first?.kind !== Kind.Word) return '';
  if (first.text !== 'with') return first.text;
  const main = findOuter(
    tokens,
    0,
    (text, at) => (WRITES.has(text) || text === 'select') && textAt(tokens, at - 1) === ')',
  );
  return textAt(tokens, main) || 'select';
}

function tagOf(tokens: Tokens, verb: string, objectAt: number): string {
  if (QUERIES.has(verb)) return 'select';
  const second = textAt(tokens, 1);
  if (verb === 'discard' || second === 'prepared' || (verb === 'deallocate' && second === 'all'))
    return `${verb} ${second}`;
  if (verb === 'prepare' && tokens[2]?.kind === Kind.String) return 'prepare transaction';
  if (!DEFINITIONS.has(verb) || tokens[objectAt]?.kind !== Kind.Word) return TAGS.get(verb) ?? (verb || 'unknown');
  let last = objectAt;
  while (OBJECT_PREFIXES.has(textAt(tokens, last))) last++;
  const object = tokens
    .slice(objectAt, last + 1)
    .map(({ text }) => text)
    .join(' ');
  if (object === 'user' && textAt(tokens, last + 1) === 'mapping') return `${verb} user mapping`;
  return `${verb} ${object === 'user' || object === 'group' ? 'role' : object}`;
}

function governedCommand(tokens: Tokens, verb: string, object: string): GovernedCommand | undefined {
  if (WRITES.has(verb)) return verb.toUpperCase() as GovernedCommand;
  if (QUERIES.has(verb) || CURSOR_COMMANDS.has(verb)) return 'SELECT';
  if (verb === 'copy') {
    const direction = findOuter(tokens, 0, (text) => text === 'from' || text === 'to');
    return textAt(tokens, direction) === 'from' ? 'INSERT' : 'SELECT';
  }
  const fillsTable =
    verb === 'create' && object === 'table' && findOuter(tokens, 0, (text) => text === 'as') < tokens.length;
  return fillsTable ? 'INSERT' : undefined;
}

function residueOf(tokens: Tokens, verb: string): Residue {
  if (verb === 'load') return Residue.Permanent;
  const holdsCursor =
    verb === 'declare' && tokens.some(({ text }, at) => text === 'hold' && textAt(tokens, at - 1) === 'with');
  const namesTempSchema = tokens.some(
    (token) => token.text.includes('pg_temp') && /^pg_temp(_\d+)?$/.test(nameOf(token) ?? ''),
  );
  if (INSPECTABLE.has(verb) || holdsCursor || namesTempSchema) return Residue.Inspectable;
  return MAY_RUN_USER_CODE.has(verb) ? Residue.Incidental : Residue.None;
}

function idleDatabase(tokens: Tokens, verb: string, readValue: (literal: Token) => string): string | undefined {
  if (verb === 'drop') return nameOf(tokens[textAt(tokens, 3) === 'exists' ? 4 : 2]);
  if (verb === 'alter') {
    const moves = tokens.slice(3, 5).some(({ text }) => text === 'tablespace');
    return moves || textAt(tokens, 3) === 'rename' ? nameOf(tokens[2]) : undefined;
  }
  const option = findOuter(tokens, 3, (text) => text === 'template');
  const template = tokens[textAt(tokens, option + 1) === '=' ? option + 2 : option + 1];
  if (template === undefined || template.text === 'default') return 'template1';
  return nameOf(template) ?? readValue(template);
}
