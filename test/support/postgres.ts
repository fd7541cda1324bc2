import { execFile } from 'node:child_process';
import { appendFileSync, chmodSync, existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { type Certificate, makeCertificate } from './certificate.js';
import { Endpoint } from './endpoint.js';
import { freePort } from './ports.js';
import { giveToServer, initialize, SUPERUSER, SUPERUSER_PASSWORD, templateDataDir } from './postgres-template.js';
import { locate, POSTGRES, unprivileged } from './programs.js';
import { scratch } from './scratch.js';

const run = promisify(execFile);

export interface PostgresOptions {
  /** Lines of postgresql.conf. */
  readonly settings?: Readonly<Record<string, string | number>>;
  /** The whole pg_hba.conf. By default everybody logs in with SCRAM. */
  readonly hba?: string;
  /** Offer TLS, with a self-signed certificate. */
  readonly tls?: boolean;
  /** Keep fsync and the default buffers, as a benchmark needs. */
  readonly durable?: boolean;
}

const QUICK = { fsync: 'off', full_page_writes: 'off', shared_buffers: '32MB', autovacuum: 'off', jit: 'off' };
const STOP_SERVER = `pid=$(head -n 1 "$1/data/postmaster.pid") && kill -CONT "$pid" $(cat /proc/"$pid"/task/"$pid"/children) && kill -QUIT "$pid" &&
  for _ in $(seq 200); do [ -e "$1/data/postmaster.pid" ] || break; sleep 0.05; done`;

/** A throwaway PostgreSQL. It stops and its files go when this process ends, if `stop` was not called before. */
export class Postgres extends Endpoint {
  private readonly scratch = scratch(STOP_SERVER);
  readonly binDir = locate(POSTGRES);
  /** Also holds the server's Unix socket. */
  readonly dir = this.scratch.dir;
  readonly dataDir = join(this.dir, 'data');
  certificate: Certificate | undefined;

  /** The path of one of PostgreSQL's programs, such as `psql`. */
  bin(name: string): string {
    return join(this.binDir, name);
  }

  log(): string {
    const file = join(this.dir, 'server.log');
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  /** Starts the server again after `shutDown` or `kill`, on the same port. */
  async start(): Promise<void> {
    await this.control('start', '-l', 'server.log');
  }

  /** An orderly shutdown that keeps the data: each client gets a FATAL 57P01. */
  async shutDown(): Promise<void> {
    await this.control('stop', '-m', 'fast');
  }

  /** A crash that keeps the data: connections close with no error message. */
  async kill(): Promise<void> {
    await this.control('stop', '-m', 'immediate');
  }

  async restart(): Promise<void> {
    await this.shutDown();
    await this.start();
  }

  /** Restarts as a read-only standby that follows nobody. */
  async demote(): Promise<void> {
    await this.shutDown();
    writeFileSync(join(this.dataDir, 'standby.signal'), '');
    await this.start();
  }

  /** Restarts as a standby of `primary`, which must have all that this server has. */
  async follow(primary: Postgres): Promise<void> {
    await this.shutDown().catch(() => {});
    const { user, password } = primary.login;
    const source = `host=${primary.host} port=${primary.port} user=${user} password=${password}`;
    appendFileSync(join(this.dataDir, 'postgresql.auto.conf'), `primary_conninfo = '${source}'\n`);
    writeFileSync(join(this.dataDir, 'standby.signal'), '');
    await this.start();
  }

  /** Stops all its processes where they are, as a dead network would look. Returns what lets them go on. */
  freeze(): () => void {
    const parent = Number.parseInt(readFileSync(join(this.dataDir, 'postmaster.pid'), 'utf8'), 10);
    process.kill(parent, 'SIGSTOP');
    const children = readFileSync(`/proc/${parent}/task/${parent}/children`, 'utf8').trim().split(' ').map(Number);
    for (const pid of children) process.kill(pid, 'SIGSTOP');
    const frozen = [...children, parent];
    return () => {
      for (const pid of frozen.splice(0)) process.kill(pid, 'SIGCONT');
    };
  }

  async promote(): Promise<void> {
    await this.control('promote');
  }

  /** Stops the server for good and removes its files. */
  stop(): Promise<void> {
    return this.scratch.remove();
  }

  private async control(...args: string[]): Promise<void> {
    try {
      await run(this.bin('pg_ctl'), ['-w', '-D', this.dataDir, ...args], { cwd: this.dir, ...unprivileged() });
    } catch (cause) {
      throw new Error(`pg_ctl ${args[0]} failed. The server's log ends:\n${this.log().slice(-2000)}`, { cause });
    }
  }
}

async function launch(options: PostgresOptions, fill: (server: Postgres) => Promise<unknown>): Promise<Postgres> {
  const server = new Postgres(await freePort(), {
    user: SUPERUSER,
    password: SUPERUSER_PASSWORD,
    database: 'postgres',
  });
  await fill(server);
  if (options.tls) server.certificate = makeCertificate(server.dataDir);
  if (options.hba !== undefined) writeFileSync(join(server.dataDir, 'pg_hba.conf'), options.hba);
  const settings = {
    listen_addresses: server.host,
    port: server.port,
    unix_socket_directories: server.dir,
    timezone: 'UTC',
    ssl: options.tls ? 'on' : 'off',
    ...(options.durable ? {} : QUICK),
    ...options.settings,
  };
  const lines = Object.entries(settings).map(([name, value]) => `${name} = '${String(value).replaceAll("'", "''")}'\n`);
  appendFileSync(join(server.dataDir, 'postgresql.conf'), lines.join(''));
  chmodSync(server.dataDir, 0o700);
  giveToServer(server.dir);
  await server.start();
  return server;
}

export function startPostgres(options: PostgresOptions = {}): Promise<Postgres> {
  return launch(options, async (server) => run('cp', ['-R', await templateDataDir(server.binDir), server.dataDir]));
}

/** With a system identifier of its own. Those from `startPostgres` are copies of one cluster. */
export function startSeparateCluster(options: PostgresOptions = {}): Promise<Postgres> {
  return launch(options, async (server) => initialize(server.binDir, server.dir));
}

/** A streaming replica of `primary`. */
export function startStandby(primary: Postgres, options: PostgresOptions = {}): Promise<Postgres> {
  return launch(options, (server) =>
    run(server.bin('pg_basebackup'), ['-d', primary.url(), '-D', server.dataDir, '-R', '-c', 'fast', '--no-sync']),
  );
}
