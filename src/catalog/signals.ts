import type { Execution } from '../engines/engine.js';
import { maySee, notAdmin } from './access.js';
import type { ClientActivity } from './activity.js';
import type { Sources } from './sources.js';

const SIGNALS = { pg_cancel_backend: 'cancel', pg_terminate_backend: 'terminate' } as const;

export type SignalFunction = keyof typeof SIGNALS;
export const SIGNAL_FUNCTIONS = Object.keys(SIGNALS) as readonly SignalFunction[];

/** Answers as PostgreSQL's function of that name does, for the pids that clients were given. */
export type Signaller = (name: SignalFunction, pid: number | null) => boolean | null;

/** For one statement, which may signal every client. */
export function signaller(sources: Sources, sender: ClientActivity, execution: Execution): Signaller {
  let clients: ReadonlyMap<number, ClientActivity> | undefined;
  let warned = false;
  return (name, pid): boolean | null => {
    if (pid === null) return null;
    clients ??= new Map(Array.from(sources.clients(), (client) => [client.pid, client]));
    const target = clients.get(pid);
    if (target) {
      if (!maySee(sender, target.facts)) throw notAdmin(sender, `${SIGNALS[name]} the sessions of other users`);
      sources.log.info({ user: sender.facts.user, address: sender.address, pid }, `called ${name}`);
      void target[SIGNALS[name]]();
    } else if (!warned) {
      warned = true;
      execution.notice({ severity: 'WARNING', sqlState: '01000', message: `PID ${pid} is not a client of Sluice` });
    }
    return target !== undefined;
  };
}
