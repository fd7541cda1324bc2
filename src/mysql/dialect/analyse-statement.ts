import type { GovernedCommand } from '../../statement/shape.js';
import { readBody } from './body.js';
import * as commands from './commands.js';
import { startsBlock } from './compound.js';
import { readDelete, readInsert, readLoad, readQuery, readUpdate } from './data-statements.js';
import { readDefinition } from './definitions.js';
import { digestOf } from './digest.js';
import { readDeallocate, readExecute, readExplain, readPrepare } from './indirect.js';
import type { Context, Reading } from './reading.js';
import { readSet } from './set-statement.js';
import type { Statement } from './statement.js';
import { type Tokens, wordAt } from './tokens.js';
import { has, NO_USAGE, Trait, withTraits } from './usage.js';

type Reader = (tokens: Tokens, context: Context) => Reading;

function always(reading: Reading): Reader {
  return (): Reading => reading;
}

function readDrop(tokens: Tokens, context: Context): Reading {
  return wordAt(tokens, 1) === 'prepare' ? readDeallocate(tokens) : readDefinition(tokens, context);
}

/** By the first word of a statement. */
const READERS: ReadonlyMap<string, Reader> = new Map(
  Object.entries<Reader>({
    'select with table values (': readQuery,
    'insert replace': readInsert,
    update: readUpdate,
    delete: readDelete,
    load: readLoad,
    set: readSet,
    'create alter rename': readDefinition,
    drop: readDrop,
    'explain describe desc analyze': readExplain,
    prepare: readPrepare,
    execute: readExecute,
    deallocate: readDeallocate,
    'begin start': commands.readBegin,
    'commit rollback': commands.readEnd,
    'savepoint release': always(commands.OTHER_TRANSACTION),
    xa: commands.readXa,
    call: commands.readCall,
    do: commands.readDo,
    show: commands.readShow,
    reset: commands.readReset,
    kill: commands.readKill,
    flush: commands.readFlush,
    lock: commands.readLock,
    unlock: commands.readUnlock,
    get: commands.readDiagnostics,
    use: always({ changesDatabase: true }),
    'grant revoke': always({ changesAccess: true, changesCatalog: true, usesTables: true }),
    'import install uninstall': always({ changesCatalog: true, usesTables: true }),
    handler: always({ hold: 'session', usesTables: true }),
    'backup binlog': always({ hold: 'session' }),
    'truncate check checksum optimize repair cache help': always({ usesTables: true }),
    'signal resignal change stop purge shutdown restart clone': always({}),
  }).flatMap(([verbs, reader]) => verbs.split(' ').map((verb) => [verb, reader] as const)),
);

const GOVERNED: ReadonlyMap<string, GovernedCommand> = new Map([
  ['select', 'SELECT'],
  ['insert', 'INSERT'],
  ['replace', 'INSERT'],
  ['load', 'INSERT'],
  ['update', 'UPDATE'],
  ['delete', 'DELETE'],
]);
/** In any other statement, a replaced call would be stored, or would name the wrong connection. */
const TAKES_REMEMBERED = /^(?:SELECT|INSERT|REPLACE|UPDATE|DELETE|SET|DO|CALL)$/;

export function analyseStatement(tokens: Tokens, context: Context): Statement {
  const verb = wordAt(tokens, 0);
  if (startsBlock(tokens, 0)) return complete(tokens, readBlock(tokens, context));
  const reader = READERS.get(verb);
  // The first word of what is no statement may be anything, even a password.
  if (reader === undefined)
    return complete(tokens, { commandTag: 'UNKNOWN', usage: withTraits(NO_USAGE, Trait.Unknown) });
  return complete(tokens, { commandTag: verb.toUpperCase(), ...reader(tokens, context) });
}

/** A statement, or several, that could not be read. It is taken to do everything that it might. */
export function opaqueStatement(tokens: Tokens): Statement {
  const verb = tokens.find(({ word }) => GOVERNED.has(word))?.word;
  const governedAs = GOVERNED.get(verb ?? '') ?? 'SELECT';
  return complete(tokens, {
    commandTag: 'UNKNOWN',
    governedAs,
    changesCatalog: true,
    changesDatabase: true,
    usesTables: true,
    usage: withTraits(NO_USAGE, Trait.Opaque),
  });
}

function readBlock(tokens: Tokens, context: Context): Reading {
  const body = readBody(tokens, context.inProgram());
  const { reads, writes } = body.usage;
  const verb = writes.length > 0 ? tokens.find(({ word }) => word !== 'select' && GOVERNED.has(word))?.word : 'select';
  const governedAs = reads.length + writes.length > 0 ? GOVERNED.get(verb ?? 'insert') : undefined;
  return { ...body, commandTag: 'BLOCK', governedAs };
}

function complete(tokens: Tokens, reading: Reading): Statement {
  const { usage = NO_USAGE, commandTag = '' } = reading;
  const usesTables = reading.usesTables ?? usage.reads.length + usage.writes.length + usage.procedures.length > 0;
  const readsId = !usesTables && usage.functions.some(({ schema, name }) => !schema && name === 'connection_id');
  const staysForGood = has(usage, Trait.ChangesSession | Trait.Opaque) && reading.hold !== 'temporary-tables';
  const { digest, normalized } = reading.digest === undefined ? digestOf(tokens) : (reading as Statement);
  return {
    action: reading.action ?? { kind: 'plain' },
    commandTag,
    governedAs: reading.governedAs,
    digest,
    normalized,
    changesCatalog: reading.changesCatalog ?? false,
    changesAccess: reading.changesAccess ?? false,
    needsDatabaseIdle: undefined,
    settings: reading.settings ?? [],
    changesDatabase: reading.changesDatabase ?? false,
    hold: staysForGood ? 'session' : reading.hold,
    unlocksTables: reading.unlocksTables ?? false,
    usesTables,
    countsFoundRows: reading.countsFoundRows ?? has(usage, Trait.CountsFoundRows),
    readsDiagnostics:
      reading.readsDiagnostics ??
      (TAKES_REMEMBERED.test(commandTag) && (readsId || has(usage, Trait.ReadsDiagnostics))),
    showsWarnings: reading.showsWarnings,
    usage,
    insert: reading.insert,
    point: reading.point,
    memo: {},
  };
}
