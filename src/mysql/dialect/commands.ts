import { isGatewaySetting, isKnownGatewayProcedure } from '../../statement/gateway-names.js';
import { foldName } from './data-statements.js';
import { Kind } from './lexer.js';
import type { Context, Reading } from './reading.js';
import { foldedNameAt, phraseAt, qualifiedNameAt, type Token, type Tokens, wordAt } from './tokens.js';
import { NO_USAGE, Trait, withTraits } from './usage.js';
import { UsageScan } from './usage-scan.js';

export const OTHER_TRANSACTION: Reading = { action: { kind: 'other-transaction' } };
const END = /^(commit|rollback)(?: work)?(?: and no chain|( and chain))?(?: no release|( release))?$/;

/** BEGIN and START. */
export function readBegin(tokens: Tokens): Reading {
  const head = phraseAt(tokens, 0, 3);
  if (!/^(?:begin|start transaction)\b/.test(head)) return {};
  return {
    commandTag: head.startsWith('begin') ? 'BEGIN' : 'START TRANSACTION',
    action: { kind: 'begin', deferrable: /^(?:begin(?: work)?|start transaction)$/.test(head) },
  };
}

/** COMMIT and ROLLBACK. RELEASE closes the connection, so that must not go to another client. */
export function readEnd(tokens: Tokens): Reading {
  const [, kind, chain, releases] = END.exec(phraseAt(tokens, 0, 8)) ?? [];
  if (kind !== 'commit' && kind !== 'rollback') return OTHER_TRANSACTION;
  if (releases !== undefined) return { ...OTHER_TRANSACTION, hold: 'session' };
  return { action: { kind, chain: chain !== undefined } };
}

export function readXa(tokens: Tokens): Reading {
  return wordAt(tokens, 1) === 'recover' ? {} : { ...OTHER_TRANSACTION, hold: 'session' };
}

export function readCall(tokens: Tokens, context: Context): Reading {
  const found = qualifiedNameAt(tokens, 1);
  if (found === undefined) return { usage: withTraits(NO_USAGE, Trait.Unknown) };
  const folded = foldName(found.name);
  if (context.locals === undefined && isKnownGatewayProcedure(folded)) return { action: { kind: 'gateway' } };
  const usage = new UsageScan(tokens, context.isMariaDb).scan(found.next).usage();
  // A variable may be given for an OUT parameter.
  const traits = usage.traits & Trait.ReadsUserVariable ? Trait.ChangesSession : 0;
  return { usage: withTraits({ ...usage, procedures: [{ schema: found.name.schema, name: folded.name }] }, traits) };
}

export function readDo(tokens: Tokens, context: Context): Reading {
  const usage = new UsageScan(tokens, context.isMariaDb).scan(1).usage();
  return { usage, governedAs: usage.reads.length > 0 ? 'SELECT' : undefined };
}

export function readShow(tokens: Tokens, context: Context): Reading {
  if (tokens.length === 2 && isGatewaySetting(foldedNameAt(tokens, 1) ?? '')) return { action: { kind: 'gateway' } };
  if (/^session(?: like _)?$/.test(phraseAt(tokens, 1, 4)) || phraseAt(tokens, 1, 6) === 'session like _ escape _') {
    return { action: { kind: 'gateway' } };
  }
  const [, count, list, limit] =
    /^(count \( \* \) )?(warnings|errors)( limit _(?: (?:,|offset) _)?)?$/.exec(phraseAt(tokens, 1, 8)) ?? [];
  if (list !== undefined && (limit === undefined || (!count && tokens.slice(3).every(isLimitPart)))) {
    return { showsWarnings: { errorsOnly: list === 'errors', countOnly: count !== undefined } };
  }
  const where = tokens.findIndex(({ word }) => word === 'where');
  const usage = where === -1 ? NO_USAGE : new UsageScan(tokens, context.isMariaDb).scan(where).usage();
  // The list of variables has `last_insert_id`.
  const listsVariables = /\bvariables\b/.test(phraseAt(tokens, 1, 2));
  return { usesTables: true, usage: withTraits(usage, listsVariables ? Trait.ReadsInsertId : 0) };
}

/** `RESET [SESSION] name` is no statement of a server's. */
export function readReset(tokens: Tokens): Reading {
  const at = wordAt(tokens, 1) === 'session' ? 2 : 1;
  const isOurs = tokens.length === at + 1 && isGatewaySetting(foldedNameAt(tokens, at) ?? '');
  return isOurs ? { action: { kind: 'gateway' } } : {};
}

function isLimitPart({ kind, word }: Token): boolean {
  return kind === Kind.Integer || word !== '';
}

/** The token of the connection's id, if the statement is a KILL with a literal one. */
export function killedToken(tokens: Tokens): Token | undefined {
  if (!/^kill(?: hard| soft)?(?: query| connection)? (?:_|\( _ \))$/.test(phraseAt(tokens, 0, 7))) return undefined;
  return tokens.find(({ kind }) => kind === Kind.Integer || kind === Kind.Digits);
}

export function readKill(tokens: Tokens, context: Context): Reading {
  const mentions = (wanted: string): boolean => tokens.some(({ word }) => word === wanted);
  const terminate = !mentions('query');
  if (killedToken(tokens) !== undefined) return { action: { kind: 'signal', parameter: undefined, terminate } };
  return {
    usage: new UsageScan(tokens, context.isMariaDb).scan(2).usage(),
    // A client that kills its own connection must go with it.
    hold: terminate && mentions('connection_id') ? 'session' : undefined,
  };
}

export function readFlush(tokens: Tokens): Reading {
  const locks = tokens.some(({ word }, at) => /^(?:read lock|for export)$/.test(`${word} ${wordAt(tokens, at + 1)}`));
  const changesAccess = tokens.some(({ word }) => word === 'privileges');
  return { hold: locks ? 'table-locks' : undefined, changesAccess, changesCatalog: changesAccess };
}

export function readLock(tokens: Tokens): Reading {
  return /^tables?$/.test(wordAt(tokens, 1)) ? { hold: 'table-locks', usesTables: true } : { hold: 'session' };
}

export function readUnlock(tokens: Tokens): Reading {
  return { unlocksTables: /^tables?$/.test(phraseAt(tokens, 1, 2)) };
}

/** GET DIAGNOSTICS. */
export function readDiagnostics(tokens: Tokens): Reading {
  const assigns = tokens.some(({ kind }) => kind === Kind.UserVariable);
  return { usage: withTraits(NO_USAGE, Trait.ReadsDiagnostics | (assigns ? Trait.ChangesSession : 0)) };
}
