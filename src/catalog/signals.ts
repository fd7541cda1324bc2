import type { ListedClient, SignalAction } from '../cluster/topics.js';
import type { Execution } from '../engines/engine.js';
import { maySee, notAdmin } from './access.js';
import type { ClientActivity } from './activity.js';
import { warn } from './procedures/procedure.js';
import type { Sources } from './sources.js';

const SIGNALS = { pg_cancel_backend: 'cancel', pg_terminate_backend: 'terminate' } as const;

export type SignalFunction = keyof typeof SIGNALS;
export const SIGNAL_FUNCTIONS = Object.keys(SIGNALS) as readonly SignalFunction[];

/** Answers as PostgreSQL's function of that name does, for the pids that clients were given. */
export type Signaller = (name: SignalFunction, pid: number | null) => boolean | null;

/** A client of this gateway, or of another in its cluster. */
export interface SignalTarget extends ListedClient {
  cancel(): Promise<unknown>;
  terminate(): unknown;
}

/** Other gateways are asked only for a pid that this one does not have. Without a pid, it gives all clients. */
export async function findClients(sources: Sources, pid?: number): Promise<SignalTarget[]> {
  const own = pid === undefined ? undefined : sources.clientWith(pid);
  if (own) return [own];
  const bus = sources.cluster?.bus;
  const { answers = [] } = (await bus?.ask('clients', { pid })) ?? {};
  const others = answers.flatMap(({ value }) =>
    value.map((client): SignalTarget => {
      const send = async (action: SignalAction): Promise<unknown> => bus?.ask('signal', { pid: client.pid, action });
      return { ...client, cancel: () => send('cancel'), terminate: () => send('terminate') };
    }),
  );
  return pid === undefined ? [...others, ...sources.clients()] : others;
}

/** For one statement, which may signal every client unless `onlyPid` is given. */
export async function signaller(
  sources: Sources,
  sender: ClientActivity,
  execution: Execution,
  onlyPid?: number,
): Promise<Signaller> {
  const clients = new Map((await findClients(sources, onlyPid)).map((client) => [client.pid, client]));
  let warned = false;
  return (name, pid): boolean | null => {
    if (pid === null) return null;
    const target = clients.get(pid);
    if (target) {
      if (!maySee(sender, target.facts)) throw notAdmin(sender, `${SIGNALS[name]} the sessions of other users`);
      sources.log.info({ user: sender.facts.user, address: sender.address, pid }, `called ${name}`);
      void target[SIGNALS[name]]();
    } else if (!warned) {
      warned = true;
      warn({ execution }, `PID ${pid} is not a client of Sluice`);
    }
    return target !== undefined;
  };
}
