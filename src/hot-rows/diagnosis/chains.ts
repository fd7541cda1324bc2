import { addTo, groupBy } from './group-by.js';
import { type ServerLocks, type ServerWait, UNKNOWN_SESSION } from './server-locks.js';

export interface Link {
  readonly wait: ServerWait;
  readonly blockedBy: string | undefined;
}

export interface Chain {
  readonly root: string | undefined;
  readonly isCycle: boolean;
  readonly links: readonly Link[];
}

/** Puts each waiter into exactly one chain, in time linear in the waiters and their distinct lists of blockers. */
export function chainsOf({ sessions, waits }: Pick<ServerLocks, 'sessions' | 'waits'>): Chain[] {
  const unplaced = new Map(waits.map((wait) => [wait.session, wait]));
  const queues = groupBy(waits, ({ blockers }) => blockers);
  const blockedQueues = new Map<string, (readonly string[])[]>();
  for (const blockers of queues.keys()) for (const session of blockers) addTo(blockedQueues, session, blockers);

  const linksBehind = (start: readonly string[]): Link[] => {
    const links: Link[] = [];
    const reached = [...start];
    for (const session of reached) {
      for (const blockers of blockedQueues.get(session) ?? []) {
        for (const wait of queues.get(blockers) ?? []) {
          if (!unplaced.delete(wait.session)) continue;
          links.push({ wait, blockedBy: wait.session === session ? otherBlocker(wait) : session });
          reached.push(wait.session);
        }
        queues.delete(blockers);
      }
    }
    return links;
  };

  // Of several holders of a shared lock, the one that will not let go by itself is the one to name.
  const suspicion = (id: string): number => {
    const { state, transactionMs } = sessions.get(id) ?? UNKNOWN_SESSION;
    return (state === 'idle' || state === 'prepared' ? 2 ** 50 : 0) + (transactionMs ?? 0);
  };
  const holders = [...blockedQueues.keys()].filter((id) => !unplaced.has(id));
  const chains: Chain[] = holders
    .sort((a, b) => suspicion(b) - suspicion(a))
    .map((root) => ({ root, isCycle: false, links: linksBehind([root]) }));

  const rootless = [...unplaced.values()].filter((wait) => otherBlocker(wait) === undefined);
  for (const { session } of rootless) unplaced.delete(session);
  for (const group of groupBy(rootless, ({ target }) => `${target.kind} ${target.table} ${target.row}`).values()) {
    const heads = group.map((wait) => ({ wait, blockedBy: undefined }));
    const links = [...heads, ...linksBehind(group.map(({ session }) => session))];
    chains.push({ root: undefined, isCycle: false, links });
  }

  // All that is left waits for others that are left, so any walk ends in a cycle.
  for (const first of unplaced.keys()) {
    const seen = new Set<string>();
    let root = first;
    while (!seen.has(root)) {
      seen.add(root);
      root = otherBlocker(unplaced.get(root) as ServerWait) as string;
    }
    chains.push({ root, isCycle: true, links: linksBehind([root]) });
  }
  return chains.filter(({ links }) => links.length > 0);
}

function otherBlocker({ session, blockers }: ServerWait): string | undefined {
  return blockers.find((blocker) => blocker !== session);
}
