import { pbkdf2Sync, randomBytes } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { makeCertificate } from './certificate.js';
import { sluice } from './command.js';
import { freePort, freePorts } from './ports.js';
import { locate, type Program } from './programs.js';
import { runProgram } from './run-program.js';
import { scratch } from './scratch.js';

/** Found as the `bin` folder that holds its Java. */
export const TRINO: Program = {
  name: 'trino',
  debian: [],
  conda: ['trino-server=434'],
  find: (condaBin) => (existsSync(join(condaBin, 'trino-server')) ? condaBin : undefined),
};

/** Names the folder of a running cluster, which the tests then use and leave running. */
export const CLUSTER_VARIABLE = 'SLUICE_TEST_TRINO';
export const WORKERS = ['worker-1', 'worker-2'] as const;
export const NODES = ['coordinator', ...WORKERS] as const;
export type NodeName = (typeof NODES)[number];

/** Over HTTPS. Over HTTP any name is accepted. Every user may act as any other. */
export const TRINO_PASSWORDS = { sluice: 'trino-secret', alice: 'alice-secret' } as const;

const PLUGINS = ['tpch', 'memory', 'hive', 'iceberg', 'password-authenticators', 'exchange-filesystem'];
const START_LIMIT_MS = 400_000;
/** Three servers start on two cores in half the time, and run queries more slowly. */
const QUICK_START = '-XX:-UseG1GC -XX:+UseSerialGC -XX:TieredStopAtLevel=1 -XX:-BytecodeVerificationRemote -Xms256M';

export interface TrinoResult {
  readonly id: string;
  readonly rows: unknown[][];
}

/** A coordinator and two workers with the catalogs tpch, memory, hive and iceberg, as `sluice trino-config` wrote them. */
export class TrinoCluster {
  readonly host = '127.0.0.1';
  readonly port: number;
  readonly httpsPort: number;
  /** Self-signed, so it is also the CA file. */
  readonly certFile: string;
  /** What the folders were written from. */
  readonly configFile: string;

  constructor(readonly dir: string) {
    this.configFile = join(dir, 'config.properties');
    this.certFile = join(dir, 'server.crt');
    const config = readFileSync(this.configFile, 'utf8');
    this.port = Number(/^http-server\.http\.port=(\d+)/m.exec(config)?.[1]);
    this.httpsPort = Number(/^http-server\.https\.port=(\d+)/m.exec(config)?.[1]);
  }

  /** For `warehouse.NAME.url`. */
  url(place = 'tpch/tiny', user = 'sluice'): string {
    return `trino://${user}@${this.host}:${this.port}/${place}`;
  }

  secureUrl(place = 'tpch/tiny', user: keyof typeof TRINO_PASSWORDS = 'sluice'): string {
    return `trino://${user}:${TRINO_PASSWORDS[user]}@${this.host}:${this.httpsPort}/${place}?sslrootcert=${this.certFile}`;
  }

  /** Straight over Trino's HTTP API. Numbers are JSON's, so a large bigint needs a cast to varchar. */
  async run(sql: string, session: Iterable<readonly [string, string]> = []): Promise<TrinoResult> {
    const values = [...session].map(([name, value]) => `${name}=${encodeURIComponent(value)}`).join(',');
    const headers = { 'X-Trino-Catalog': 'tpch', 'X-Trino-Schema': 'tiny', 'X-Trino-Session': values };
    const rows: unknown[][] = [];
    let page = await this.ask<Page>('/v1/statement', { method: 'POST', body: sql, headers });
    for (;;) {
      if (page.error) throw new Error(`${page.error.errorName}: ${page.error.message}`);
      for (const row of page.data ?? []) rows.push(row);
      if (!page.nextUri) return { id: page.id, rows };
      page = await this.ask<Page>(page.nextUri);
    }
  }

  async rows(sql: string): Promise<unknown[][]> {
    return (await this.run(sql)).rows;
  }

  /** Any route of the coordinator, such as /v1/query/ID. */
  async ask<Answer>(path: string, init: RequestInit = {}): Promise<Answer> {
    const headers = { 'X-Trino-User': 'sluice', 'X-Trino-Client-Capabilities': 'PARAMETRIC_DATETIME', ...init.headers };
    const response = await fetch(new URL(path, `http://${this.host}:${this.port}`), { ...init, headers });
    if (!response.ok) throw new Error(`Trino answered ${response.status}: ${await response.text()}`);
    return (await response.json()) as Answer;
  }

  log(node: NodeName): string {
    const files = ['launcher.log', 'server.log'].map((name) => join(this.dir, 'nodes', node, 'data/var/log', name));
    return files.map((file) => (existsSync(file) ? readFileSync(file, 'utf8') : '')).join('');
  }

  pid(node: NodeName): number {
    return Number.parseInt(readFileSync(join(this.dir, 'nodes', node, 'data/var/run/launcher.pid'), 'utf8'), 10);
  }

  /** Runs Trino's own launcher. `start` leaves a running node alone. */
  async launcher(command: 'start' | 'status', node: NodeName): Promise<void> {
    const bin = locate(TRINO);
    const launcher = ['python3', join(bin, '../opt/trino-server/bin/launcher.py'), command];
    const etc = join(this.dir, 'nodes', node, 'etc');
    await runProgram('env', [`PATH=${bin}${delimiter}${process.env.PATH}`, ...launcher, '--etc-dir', etc]);
  }

  /** Starts the nodes that are down, and waits until both workers run tasks. */
  async start(): Promise<void> {
    await Promise.all(NODES.map((node) => this.launcher('start', node)));
    const deadline = Date.now() + START_LIMIT_MS;
    while (!(await this.works())) {
      for (const node of NODES) {
        await this.launcher('status', node).catch(() => {
          throw new Error(`Trino's ${node} has stopped:\n${this.log(node).slice(-6000)}`);
        });
      }
      if (Date.now() > deadline) throw new Error(`Trino did not start:\n${this.log('coordinator').slice(-6000)}`);
      await sleep(2000);
    }
  }

  /** Trino says that it has started well before it can read a table. */
  private async works(): Promise<boolean> {
    try {
      const { id } = await this.run('SELECT count(*) FROM tpch.tiny.orders');
      const nodes = await this.rows(`SELECT DISTINCT node_id FROM system.runtime.tasks WHERE query_id = '${id}'`);
      return WORKERS.every((worker) => nodes.flat().includes(worker));
    } catch {
      return false;
    }
  }
}

interface Page {
  readonly id: string;
  readonly nextUri?: string;
  readonly data?: unknown[][];
  readonly error?: { readonly errorName: string; readonly message: string };
}

/** The one that the global set-up of test/trino has started. */
export function trinoCluster(): TrinoCluster {
  const dir = process.env[CLUSTER_VARIABLE];
  if (!dir) throw new Error('These tests need a Trino cluster: run them with "npm run test:trino".');
  return new TrinoCluster(dir);
}

/** A cluster that does not outlive this process. `properties` are further lines for its configuration file. */
export async function startTrino(
  properties: Readonly<Record<string, string>> = {},
): Promise<{ cluster: TrinoCluster; stop(): Promise<void> }> {
  const { dir, remove } = scratch('kill -KILL $(cat "$1"/nodes/*/data/var/run/launcher.pid); sleep 1');
  const cluster = await writeCluster(dir, properties);
  await cluster.start();
  return { cluster, stop: remove };
}

/** Lays out an etc folder as an openLooKeng user has one, and runs `sluice trino-config` on it. */
export async function writeCluster(dir: string, properties: Readonly<Record<string, string>>): Promise<TrinoCluster> {
  const write = (name: string, lines: Readonly<Record<string, string | number>>, mark = '='): void =>
    writeFileSync(
      join(dir, name),
      Object.entries(lines)
        .map((line) => `${line.join(mark)}\n`)
        .join(''),
    );
  for (const folder of ['catalog', 'filesystem', 'plugins']) mkdirSync(join(dir, folder), { recursive: true });
  for (const name of PLUGINS) {
    symlinkSync(join(locate(TRINO), '../opt/trino-server/plugin', name), join(dir, 'plugins', name));
  }
  const { certFile, keyFile } = makeCertificate(dir);
  writeFileSync(join(dir, 'server.pem'), Buffer.concat([readFileSync(keyFile), readFileSync(certFile)]));
  write(
    'password.db',
    Object.fromEntries(Object.entries(TRINO_PASSWORDS).map(([user, word]) => [user, hashed(word)])),
    ':',
  );
  write('password-authenticator.properties', {
    'password-authenticator.name': 'file',
    'file.password-file': 'etc/password.db',
  });
  write('access-control.properties', { 'access-control.name': 'allow-all' });
  write('filesystem/shared.properties', { 'fs.client.type': 'local', 'fs.local.directory': 'shared' });
  write('catalog/tpch.properties', { 'connector.name': 'tpch' });
  write('catalog/memory.properties', { 'connector.name': 'memory' });
  write('catalog/hive.properties', {
    'connector.name': 'hive-hadoop2',
    'hive.metastore': 'file',
    'hive.metastore.catalog.dir': `file://${dir}/hive`,
    'hive.security': 'allow-all',
  });
  write('catalog/iceberg.properties', {
    'connector.name': 'iceberg',
    'iceberg.catalog.type': 'TESTING_FILE_METASTORE',
    'hive.metastore.catalog.dir': `file://${dir}/iceberg`,
  });
  write('config.properties', {
    coordinator: 'true',
    'discovery-server.enabled': 'true',
    'http-server.http.port': await freePorts(NODES.length),
    'http-server.https.enabled': 'true',
    'http-server.https.port': await freePort(),
    'http-server.https.keystore.path': 'etc/server.pem',
    'http-server.authentication.type': 'PASSWORD',
    'http-server.authentication.allow-insecure-over-http': 'true',
    'http-server.log.enabled': 'false',
    'internal-communication.shared-secret': randomBytes(32).toString('hex'),
    'trino.config.plugin.dir': join(dir, 'plugins'),
    'trino.jvm-options': QUICK_START,
    'hetu.experimental.snapshot.profile': 'shared',
    ...properties,
  });
  const cluster = new TrinoCluster(dir);
  const { status, stderr } = sluice(['trino-config', join(dir, 'nodes'), '--config', cluster.configFile]);
  if (status !== 0) throw new Error(`sluice trino-config failed:\n${stderr}`);
  return cluster;
}

function hashed(password: string): string {
  const salt = randomBytes(16);
  return `1000:${salt.toString('hex')}:${pbkdf2Sync(password, salt, 1000, 64, 'sha1').toString('hex')}`;
}
