import { NameSet } from '../../statement/facts.js';
import { isSystemTable } from '../../statement/gateway-names.js';
import { Residue, type TableName } from '../../statement/plan.js';
import { residueOfCall } from './builtins.js';
import { Kind } from './lexer.js';
import { NO_USAGE, type Usage } from './statement.js';
import { type DottedName, dottedNameAt, nameOf, type Tokens, textAt, words } from './tokens.js';

const BEFORE_READ = words('from join using pivot unpivot summarize describe');
const BEFORE_WRITE = words('into update');
const NOT_A_TABLE = words('select from with values set lateral stdin of nowait skip');

function* dottedNames(tokens: Tokens): Generator<DottedName> {
  for (let at = 0; at < tokens.length; ) {
    const name = dottedNameAt(tokens, at);
    if (name !== undefined) yield name;
    at = name?.next ?? at + 1;
  }
}

/** Each name that a bracket follows. Some of them are keywords. */
export function calledNames(tokens: Tokens): TableName[] {
  const called = new NameSet();
  for (const name of dottedNames(tokens)) if (textAt(tokens, name.next) === '(') called.add(name);
  return called.list();
}

export function namesSystemTable(tokens: Tokens): boolean {
  for (const name of dottedNames(tokens)) if (isSystemTable(name)) return true;
  return false;
}

/** A best guess for a statement that the parser does not know. */
export function usageFromTokens(tokens: Tokens, copiesIn: boolean): Usage {
  const reads = new NameSet();
  const writes = new NameSet();
  let namesFile = false;
  for (const [at, { text }] of tokens.entries()) {
    const leads = at === 0 && (text === 'copy' || text === 'table');
    const written =
      BEFORE_WRITE.has(text) || (text === 'from' && textAt(tokens, at - 1) === 'delete') || (leads && copiesIn);
    if (!written && !leads && !BEFORE_READ.has(text)) continue;
    let from = textAt(tokens, at + 1) === 'only' ? at + 2 : at + 1;
    for (;;) {
      namesFile ||= tokens[from]?.kind === Kind.String;
      const table = dottedNameAt(tokens, from);
      if (table === undefined || NOT_A_TABLE.has(textAt(tokens, from))) break;
      if (written) writes.add(table);
      else if (textAt(tokens, table.next) !== '(') reads.add(table);
      let next = textAt(tokens, table.next) === 'as' ? table.next + 1 : table.next;
      if (nameOf(tokens[next]) !== undefined) next++;
      if (text !== 'from' || textAt(tokens, next) !== ',') break;
      from = next + 1;
    }
  }
  const functions = calledNames(tokens);
  const residue = functions.reduce((most, { name }) => Math.max(most, residueOfCall(name)), Residue.Inspectable);
  return {
    ...NO_USAGE,
    reads: reads.list(),
    writes: writes.list(),
    functions,
    usesDefaults: true,
    changesRows: true,
    locksRows: true,
    namesFile,
    residue,
  };
}
