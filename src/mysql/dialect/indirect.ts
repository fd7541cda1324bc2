import { words } from '../../statement/words.js';
import { decode, isIntroducer } from './charsets.js';
import { isString, Kind } from './lexer.js';
import type { Context, Reading } from './reading.js';
import type { Statement } from './statement.js';
import { foldedNameAt, phraseAt, type Token, type Tokens, wordAt } from './tokens.js';
import { has, Trait, withTraits } from './usage.js';
import { UsageScan } from './usage-scan.js';

const EXPLAINED = words('select with ( insert replace update delete table values');
const OPTIONS = words('analyze extended partitions');

/** EXPLAIN, its synonyms, and MariaDB's ANALYZE. */
export function readExplain(tokens: Tokens, context: Context): Reading {
  const isAnalyze = wordAt(tokens, 0) === 'analyze';
  let analyze = isAnalyze;
  let format: string | undefined = 'traditional';
  let assigns = false;
  let at = 1;
  for (; ; at++) {
    const head = phraseAt(tokens, at, 2);
    if (head === 'format =') {
      at += 2;
      format = foldedNameAt(tokens, at) ?? stringAt(tokens, at, context)?.toLowerCase();
    } else if (head === 'into _') {
      assigns = true;
      at++;
    } else if (head === 'for schema' || head === 'for database') at += 2;
    else if (OPTIONS.has(wordAt(tokens, at))) analyze ||= wordAt(tokens, at) === 'analyze';
    else break;
  }
  const verb = wordAt(tokens, at);
  if (!EXPLAINED.has(verb) || (isAnalyze && verb === 'table')) return { usesTables: true };
  const inner = context.inner(tokens.slice(at));
  if (inner.action.kind !== 'plain') return { usesTables: true };
  return {
    action: { kind: 'explain', analyze, asText: format === 'traditional' || format === 'tree', inner },
    commandTag: 'EXPLAIN',
    governedAs: analyze ? inner.governedAs : undefined,
    digest: inner.digest,
    normalized: inner.normalized,
    usage: withTraits(
      inner.usage,
      (assigns ? Trait.ChangesSession : 0) | (analyze && inner.insert ? Trait.SetsInsertId : 0),
    ),
    readsDiagnostics: false,
    countsFoundRows: false,
  };
}

function stringAt(tokens: Tokens, at: number, context: Context): string | undefined {
  const value = isString(tokens[at]?.kind) ? context.readValue(tokens[at] as Token) : undefined;
  return value && decode(value.bytes, value.rules.encoding);
}

/** The statement in the literal that these tokens are. Any other expression gives one that may do anything. */
function statementIn(tokens: Tokens, context: Context): Statement {
  const [literal, more] = isIntroducer(wordAt(tokens, 0)) ? tokens.slice(1) : tokens;
  const isReadable = literal !== undefined && more === undefined && isString(literal.kind);
  return context.inner(isReadable ? context.readValue(literal) : undefined);
}

export function readPrepare(tokens: Tokens, context: Context): Reading {
  const name = foldedNameAt(tokens, 1);
  if (name === undefined || wordAt(tokens, 2) !== 'from') return { hold: 'session' };
  return { action: { kind: 'prepare', name, inner: statementIn(tokens.slice(3), context) }, hold: 'session' };
}

export function readExecute(tokens: Tokens, context: Context): Reading {
  const using = tokens.findIndex(({ word }) => word === 'using');
  const end = using === -1 ? tokens.length : using;
  const operands = new UsageScan(tokens, context.isMariaDb).scan(end).usage();
  if (wordAt(tokens, 1) !== 'immediate' || end === 2) {
    const action = { kind: 'execute', name: foldedNameAt(tokens, 1) ?? '' } as const;
    const usage = withTraits(operands, Trait.SetsInsertId | Trait.ReadsInsertId);
    return { action, governedAs: 'SELECT', usesTables: true, usage };
  }
  const { digest: _digest, normalized: _normalized, ...inner } = statementIn(tokens.slice(2, end), context);
  // A procedure may assign the variables that it is given.
  const mayAssign = tokens.some(({ kind }) => kind === Kind.UserVariable) || has(operands, Trait.ChangesSession);
  const functions = [...inner.usage.functions, ...operands.functions];
  return {
    ...inner,
    action: { kind: 'plain' },
    governedAs: inner.governedAs ?? 'SELECT',
    hold: inner.hold ?? (mayAssign ? 'session' : undefined),
    usage: withTraits({ ...inner.usage, functions }, operands.traits),
    point: undefined,
    readsDiagnostics: false,
    showsWarnings: undefined,
  };
}

/** DEALLOCATE PREPARE and DROP PREPARE. */
export function readDeallocate(tokens: Tokens): Reading {
  const name = foldedNameAt(tokens, 2);
  return { commandTag: 'DEALLOCATE', action: name === undefined ? { kind: 'plain' } : { kind: 'deallocate', name } };
}
