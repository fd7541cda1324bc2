import { NameSet } from '../../statement/facts.js';
import { words } from '../../statement/words.js';
import { type Visit, walkBody } from './compound.js';
import type { Context } from './reading.js';
import { foldedNameAt, type Tokens, wordAt } from './tokens.js';
import { Trait, type Usage } from './usage.js';
import { UsageScan } from './usage-scan.js';

const OF_PROGRAMS = words('declare return open close fetch leave iterate');

export interface Body {
  readonly usage: Usage;
  readonly changesCatalog: boolean;
  readonly changesAccess: boolean;
}

/** What the statements of a stored program or a block use, taken together. `context.locals` must be given. */
export function readBody(tokens: Tokens, context: Context): Body {
  const names = { reads: new NameSet(), writes: new NameSet(), functions: new NameSet(), procedures: new NameSet() };
  let traits = 0;
  let changesCatalog = false;
  let changesAccess = false;
  const add = (usage: Usage): void => {
    for (const role of ['reads', 'writes', 'functions', 'procedures'] as const) {
      for (const name of usage[role]) names[role].add(name);
    }
    traits |= usage.traits;
  };
  const visit: Visit = (from, to, isCondition) => {
    const part = tokens.slice(from, to);
    const verb = wordAt(part, 0);
    if (isCondition || OF_PROGRAMS.has(verb)) {
      if (verb === 'declare') declare(part, context);
      add(new UsageScan(part, context.isMariaDb).scan(0).usage());
      return;
    }
    const statement = context.inner(part);
    add(statement.usage);
    if (statement.hold !== undefined || statement.settings.length > 0) traits |= Trait.ChangesSession;
    if (statement.insert !== undefined) traits |= Trait.SetsInsertId;
    changesCatalog ||= statement.changesCatalog;
    changesAccess ||= statement.changesAccess;
  };
  // A body is one statement, so anything after its end was misread.
  if (walkBody(tokens, 0, visit) < tokens.length - 1 || traits & Trait.Unknown) traits |= Trait.Opaque;
  const { reads, writes, functions, procedures } = names;
  return {
    usage: {
      reads: reads.list(),
      writes: writes.list(),
      functions: functions.list(),
      procedures: procedures.list(),
      traits,
    },
    changesCatalog,
    changesAccess,
  };
}

function declare(tokens: Tokens, { locals }: Context): void {
  for (let at = 1; at === 1 || wordAt(tokens, at - 1) === ','; at += 2) locals?.add(foldedNameAt(tokens, at) ?? '');
}
