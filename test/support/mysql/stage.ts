import type { MysqlEndpoint } from '../mysql-endpoint.js';
import { ALICE } from '../stage.js';
import { eventually } from '../wait.js';
import { MysqlClient, type Startup } from './client.js';

/** An expression that waits while `hold()` is in force, and is then 1. */
export const GATE = '(SELECT max(n) FROM gate)';

/** What a story is given. Every client is alice, in a database of the story's own. */
export interface Stage {
  readonly a: MysqlClient;
  readonly b: MysqlClient;
  /** An admin's connection straight to the server. It is in no transcript. */
  readonly direct: MysqlClient;
  readonly database: string;
  /** What the story's clients connect to. */
  readonly endpoint: MysqlEndpoint;
  readonly isDirect: boolean;
  connect(startup?: Startup): Promise<MysqlClient>;
  /** Takes locks straight on the server, by default the one that `GATE` waits for. Returns their release. */
  hold(sql?: string): Promise<() => Promise<void>>;
  /** Waits until exactly `count` of the story's statements are under way on the server. */
  running(count: number): Promise<void>;
  /** A story starts with one of the pool's two connections taken. This takes the other and frees that one. */
  switchServer(): Promise<void>;
  /** Leaves both of the pool's connections to the story. */
  widenPool(): Promise<void>;
}

export interface Setting {
  readonly server: MysqlEndpoint;
  readonly endpoint: MysqlEndpoint;
  readonly database: string;
  /** For all of the story's clients, since other capabilities or another collation mean another pool. */
  readonly startup: Startup;
  /** Whether to take one connection of the pool, so that the story's clients must share the other. */
  readonly narrowPool: boolean;
}

/** Runs a story and gives the transcripts of its clients. */
export async function perform(story: (stage: Stage) => Promise<void>, setting: Setting): Promise<string> {
  const { server, endpoint, database, narrowPool } = setting;
  const usual = { ...ALICE, ...setting.startup };
  const opened: MysqlClient[] = [];
  const cast: MysqlClient[] = [];
  let occupant: MysqlClient | undefined;

  async function open(to: MysqlEndpoint, startup: Startup): Promise<MysqlClient> {
    const client = await MysqlClient.connect(to, { database, ...startup });
    opened.push(client);
    return client;
  }

  async function connect(startup: Startup = {}): Promise<MysqlClient> {
    const client = await open(endpoint, { ...usual, ...startup });
    cast.push(client);
    return client;
  }

  async function widenPool(): Promise<void> {
    await occupant?.ok('COMMIT');
    occupant = undefined;
  }

  async function switchServer(): Promise<void> {
    if (!narrowPool) return;
    const next = await open(endpoint, usual);
    await next.ok('BEGIN', 'SELECT 1');
    await widenPool();
    occupant = next;
  }

  try {
    const direct = await open(server, {});
    const underWay = `SELECT count(*) FROM information_schema.processlist
      WHERE db = '${database}' AND user <> '${server.login.user}' AND command IN ('Query', 'Execute')`;
    await switchServer();
    await story({
      a: await connect(),
      b: await connect(),
      direct,
      database,
      endpoint,
      isDirect: endpoint === server,
      connect,
      switchServer,
      widenPool,
      async hold(sql = 'LOCK TABLES gate WRITE') {
        const holder = await open(server, {});
        await holder.ok('BEGIN', sql);
        return async () => void (await holder.ok('COMMIT', 'UNLOCK TABLES'));
      },
      running: (count) => eventually(() => direct.value(underWay), `${count}`),
    });
    const scripts = cast.map((client, index) => `== client ${index + 1}\n${client.transcript.join('\n')}\n`);
    return scripts.join('').replaceAll(database, '<database>');
  } finally {
    for (const client of opened) client.vanish();
  }
}
