import { groupBy } from './group-by.js';
import { NOBODY } from './server-locks.js';

export interface Lock {
  readonly session: string;
  readonly resource: string;
  readonly mode: string;
  readonly isGranted: boolean;
}

export type Conflicts = (wanted: string, held: string) => boolean;

/**
 * Who blocks whom, from a server's list of locks. A server that is asked the same lists each waiter against all ahead
 * of it, which is millions of pairs for thousands of waiters.
 */
export class LockQueues {
  private readonly queues: ReadonlyMap<string, readonly Lock[]>;
  private readonly lists = new Map<string, readonly string[]>();

  constructor(
    locks: Iterable<Lock>,
    private readonly conflicts: Conflicts,
  ) {
    this.queues = groupBy(locks, ({ resource }) => resource);
  }

  /** A request that suits every holder waits behind one that does not, as a SELECT does behind an ALTER TABLE. */
  blockersOf(wanted: Lock): readonly string[] {
    if (this.isKeptOut(wanted)) return this.holdersAgainst(wanted);
    return this.listOf('ahead', wanted, (lock) => !lock.isGranted && this.isKeptOut(lock));
  }

  private isKeptOut(wanted: Lock): boolean {
    return this.holdersAgainst(wanted).some((session) => session !== wanted.session);
  }

  private holdersAgainst(wanted: Lock): readonly string[] {
    return this.listOf('holders', wanted, ({ isGranted }) => isGranted);
  }

  private listOf(name: string, { resource, mode }: Lock, belongs: (lock: Lock) => boolean): readonly string[] {
    const key = `${name} ${mode} ${resource}`;
    let list = this.lists.get(key);
    if (!list) {
      const locks = this.queues.get(resource)?.filter((lock) => this.conflicts(mode, lock.mode) && belongs(lock));
      list = locks ? [...new Set(locks.map(({ session }) => session))] : NOBODY;
      this.lists.set(key, list);
    }
    return list;
  }
}

/** From a square of `x` (conflict) and `.`, with a line and a column for each mode. Other modes suit only their like. */
export function conflictTable(lines: Readonly<Record<string, string>>): Conflicts {
  const modes = Object.keys(lines);
  return (wanted, held): boolean => {
    const mark = lines[wanted]?.[modes.indexOf(held)];
    return mark === undefined ? wanted !== held : mark === 'x';
  };
}
