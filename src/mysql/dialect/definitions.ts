import { words } from '../../statement/words.js';
import { objectIndex } from './compound.js';
import type { Context, Reading } from './reading.js';
import { phraseAt, qualifiedNameAt, type Tokens, wordAt } from './tokens.js';
import { NO_USAGE, Trait, withTraits } from './usage.js';
import { UsageScan } from './usage-scan.js';

const OBJECTS = words(`
  database schema event function index instance logfile package procedure role sequence server table tables tablespace
  trigger user view`);

/** CREATE, ALTER, DROP and RENAME. The body of a view or a stored program is not run, so it is not read. */
export function readDefinition(tokens: Tokens, context: Context): Reading {
  const verb = wordAt(tokens, 0);
  const objectAt = objectIndex(tokens, 0);
  const object = wordAt(tokens, objectAt);
  const isTemporary = wordAt(tokens, objectAt - 1) === 'temporary';
  const replaces = wordAt(tokens, 1) === 'or';
  const dropsDatabase = (object === 'database' || object === 'schema') && (verb === 'drop' || replaces);
  const reading: Reading = {
    commandTag: (OBJECTS.has(object) ? `${verb} ${object}` : verb).toUpperCase(),
    changesCatalog: !isTemporary,
    changesAccess: object === 'user' || object === 'role' || dropsDatabase,
    changesDatabase: dropsDatabase,
    usesTables: true,
    hold: isTemporary && verb === 'create' ? 'temporary-tables' : undefined,
  };
  if (object !== 'table') return reading;
  // Numbering the rows of a table generates ids.
  if (verb === 'alter') return { ...reading, usage: withTraits(NO_USAGE, Trait.SetsInsertId) };
  return verb === 'create' ? { ...reading, ...readFilling(tokens, objectAt + 1, context) } : reading;
}

/** The query of a CREATE TABLE, if it has one. */
function readFilling(tokens: Tokens, from: number, context: Context): Reading {
  const target = qualifiedNameAt(tokens, wordAt(tokens, from) === 'if' ? from + 3 : from);
  if (target === undefined) return {};
  const start = tokens.findIndex((_, at) => at >= target.next && startsQuery(tokens, at));
  if (start === -1) return {};
  const usage = new UsageScan(tokens, context.isMariaDb).scan(start).usage([target.name]);
  return { governedAs: 'INSERT', usage: withTraits(usage, Trait.SetsInsertId) };
}

function startsQuery(tokens: Tokens, at: number): boolean {
  const word = wordAt(tokens, at);
  if (word === 'with') return !/^(?:system versioning|parser )/.test(phraseAt(tokens, at + 1, 2));
  if (word === 'values') return /^(?:row|\()$/.test(wordAt(tokens, at + 1));
  return word === 'select' || word === 'table';
}
