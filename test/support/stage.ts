import type { Endpoint } from './endpoint.js';
import type { Reply } from './reply.js';
import { eventually } from './wait.js';
import { type Startup, WireClient } from './wire-client.js';

export const ALICE = { user: 'alice', password: 'alice-secret' };
export const BOB = { user: 'bob', password: 'bob-secret' };

/** An expression that waits while `hold()` is in force. */
export const GATE = 'pg_advisory_xact_lock_shared(1)';

/** What a story is given. Every client is alice, in a database of the story's own. */
export interface Stage {
  readonly a: WireClient;
  readonly b: WireClient;
  /** A superuser's connection straight to the server. It is in no transcript. */
  readonly direct: WireClient;
  readonly database: string;
  /** What the story's clients connect to. */
  readonly endpoint: Endpoint;
  connect(startup?: Startup): Promise<WireClient>;
  crowd(size: number, startup?: Startup): Promise<WireClient[]>;
  /** The outcome of a login that may be refused. */
  tryLogin(startup: Startup): Promise<Reply>;
  /** Takes locks straight on the server, by default the one that `GATE` waits for. Returns their release. */
  hold(sql?: string): Promise<() => Promise<void>>;
  /** Waits until exactly `count` statements wait for a lock on the server. */
  blocked(count: number): Promise<void>;
  /** A story starts with one of the pool's two connections taken. This takes the other and frees that one. */
  switchServer(): Promise<void>;
  /** Leaves both of the pool's connections to the story. */
  widenPool(): Promise<void>;
}

export interface Setting {
  readonly server: Endpoint;
  readonly endpoint: Endpoint;
  readonly database: string;
  /** Whether to take one connection of the pool, so that the story's clients must share the other. */
  readonly narrowPool: boolean;
}

/** The order in which a server reports several changed settings means nothing. */
function sortReports(lines: readonly string[]): string {
  const text = `${lines.join('\n')}\n`;
  return text.replace(/(^ParameterStatus .*\n)+/gm, (reports) => `${reports.trim().split('\n').sort().join('\n')}\n`);
}

/** Runs a story and gives the transcripts of its clients. */
export async function perform(story: (stage: Stage) => Promise<void>, setting: Setting): Promise<string> {
  const { server, endpoint, database, narrowPool } = setting;
  const opened: WireClient[] = [];
  const cast: WireClient[] = [];
  let occupant: WireClient | undefined;

  async function open(to: Endpoint, startup: Startup): Promise<WireClient> {
    const client = await WireClient.connect(to, { database, ...startup });
    opened.push(client);
    return client;
  }

  async function connect(startup: Startup = {}): Promise<WireClient> {
    const client = await open(endpoint, { ...ALICE, ...startup });
    cast.push(client);
    return client;
  }

  async function widenPool(): Promise<void> {
    await occupant?.ok('COMMIT');
    occupant = undefined;
  }

  async function switchServer(): Promise<void> {
    if (!narrowPool) return;
    const next = await open(endpoint, ALICE);
    await next.ok('BEGIN', 'SELECT 1');
    await widenPool();
    occupant = next;
  }

  try {
    const direct = await open(server, {});
    await switchServer();
    await story({
      a: await connect(),
      b: await connect(),
      direct,
      database,
      endpoint,
      connect,
      switchServer,
      widenPool,
      async crowd(size, startup) {
        const clients = [];
        while (clients.length < size) clients.push(await connect(startup));
        return clients;
      },
      async tryLogin(startup) {
        const client = new WireClient(endpoint);
        opened.push(client);
        return client.logIn({ database, ...ALICE, ...startup });
      },
      async hold(sql = 'SELECT pg_advisory_xact_lock(1)') {
        const holder = await open(server, {});
        await holder.ok('BEGIN', sql);
        return async () => void (await holder.ok('COMMIT'));
      },
      blocked: (count) => eventually(() => direct.value('SELECT count(*) FROM pg_locks WHERE NOT granted'), `${count}`),
    });
    const scripts = cast.map((client, index) => `== client ${index + 1}\n${sortReports(client.transcript)}`);
    return scripts.join('').replaceAll(database, '<database>');
  } finally {
    for (const client of opened) client.vanish();
  }
}
