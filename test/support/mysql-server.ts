import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { type Certificate, makeCertificate } from './certificate.js';
import type { Login } from './endpoint.js';
import { MysqlEndpoint } from './mysql-endpoint.js';
import { AS_THIS_USER, companion, IS_MARIADB, MYSQL_SERVER, mysqlTemplate, SMALL_LOG } from './mysql-template.js';
import { freePort } from './ports.js';
import { locate } from './programs.js';
import { scratch } from './scratch.js';

export { IS_MARIADB };

type Settings = Readonly<Record<string, string | number | true>>;

export interface MysqlOptions {
  /** The server's command-line options. `true` stands for one that takes no value, such as `skip-log-bin`. */
  readonly settings?: Settings;
  /** Offer TLS, with a self-signed certificate. */
  readonly tls?: boolean;
  /** Sync each commit and keep the default buffers, as a benchmark or a crash test needs. */
  readonly durable?: boolean;
}

const ADMIN: Login = { user: 'admin', password: 'throwaway-secret', database: 'app' };
const START_TIMEOUT_MS = 90_000;

const COMMON: Settings = {
  skip_name_resolve: true,
  default_time_zone: '+00:00',
  character_set_server: 'utf8mb4',
  log_bin: 'binlog',
  relay_log: 'relay',
  log_bin_trust_function_creators: 1,
  ...(IS_MARIADB ? {} : { mysqlx: 'OFF', gtid_mode: 'ON', enforce_gtid_consistency: 'ON' }),
};
const QUICK: Settings = {
  ...SMALL_LOG,
  innodb_flush_log_at_trx_commit: 0,
  innodb_flush_method: 'nosync',
  innodb_doublewrite: 0,
  innodb_buffer_pool_size: '64M',
  sync_binlog: 0,
};
const NO_TLS: Settings = IS_MARIADB ? { skip_ssl: true } : { tls_version: '' };

/** Kept out of the binary log, because a replica runs the same lines itself. */
const FIRST_START = `SET sql_log_bin = 0;
CREATE DATABASE ${ADMIN.database};
CREATE USER ${ADMIN.user}@'%' IDENTIFIED BY '${ADMIN.password}';
GRANT ALL ON *.* TO ${ADMIN.user}@'%' WITH GRANT OPTION;
ALTER USER root@localhost ACCOUNT LOCK;
`;
const STOP_SERVER = `pid=$(cat "$1/running") && kill -KILL "$pid"`;

/** A throwaway MariaDB or MySQL. It stops and its files go when this process ends, if `stop` was not called before. */
export class Mysql extends MysqlEndpoint {
  private readonly scratch = scratch(STOP_SERVER);
  private readonly program = locate(MYSQL_SERVER);
  private running: { readonly child: ChildProcess; readonly exited: Promise<unknown> } | undefined;
  readonly isMariaDb = IS_MARIADB;
  readonly dir = this.scratch.dir;
  readonly dataDir = join(this.dir, 'data');
  readonly socket = join(this.dir, 'socket');
  readonly certificate: Certificate | undefined;

  constructor(
    port: number,
    private readonly options: MysqlOptions,
  ) {
    super(port, ADMIN);
    if (options.tls) this.certificate = makeCertificate(this.dir);
  }

  /** The path of one of the server's programs. `mysql` and `mysqldump` exist for both servers. */
  bin(name: string): string {
    return companion(this.program, IS_MARIADB ? name.replace(/^mysql$/, 'mariadb') : name);
  }

  log(): string {
    const file = join(this.dir, 'server.log');
    return existsSync(file) ? readFileSync(file, 'utf8') : '';
  }

  /** Starts the server again after `shutDown` or `kill`, on the same port. Nobody has logged in when it returns. */
  async start(extra: Settings = {}): Promise<void> {
    const logged = this.log().length;
    const options = Object.entries({ ...this.settings(), ...extra }).map(([name, value]) =>
      value === true ? `--${name}` : `--${name}=${value}`,
    );
    const child = spawn(this.program, ['--no-defaults', ...AS_THIS_USER, ...options], { stdio: 'ignore' });
    // Removed at the exit, so that the janitor never signals a process id that has been given to another.
    const marker = join(this.dir, 'running');
    writeFileSync(marker, String(child.pid));
    this.running = { child, exited: once(child, 'exit').then(() => rmSync(marker, { force: true })) };
    child.unref();

    const deadline = Date.now() + START_TIMEOUT_MS;
    while (!this.log().includes('ready for connections', logged)) {
      if (child.exitCode !== null || child.signalCode !== null || Date.now() > deadline) {
        throw new Error(`${this.program} did not start. Its log ends:\n${this.log().slice(-2000)}`);
      }
      await sleep(20);
    }
  }

  /** An orderly shutdown that keeps the data. */
  shutDown(): Promise<void> {
    return this.end('SIGTERM');
  }

  /** A crash: connections close with no error message. The last second's commits survive only if `durable`. */
  kill(): Promise<void> {
    return this.end('SIGKILL');
  }

  async restart(): Promise<void> {
    await this.shutDown();
    await this.start();
  }

  /** As for PostgreSQL. */
  freeze(): () => void {
    const child = this.running?.child;
    // One thread takes the signal, and until it has, the others go on answering.
    if (child?.kill('SIGSTOP')) while (hasLiveThread(child));
    return () => void child?.kill('SIGCONT');
  }

  async promote(): Promise<void> {
    await this.query('STOP REPLICA; RESET REPLICA ALL; SET GLOBAL read_only = OFF');
  }

  /** Becomes a read-only replica of `primary`, by GTID. */
  async follow(primary: Mysql): Promise<void> {
    const { user, password } = primary.login;
    const follow = IS_MARIADB
      ? `CHANGE MASTER TO MASTER_HOST = ?, MASTER_PORT = ?, MASTER_USER = ?, MASTER_PASSWORD = ?,
           MASTER_CONNECT_RETRY = 1, MASTER_USE_GTID = current_pos`
      : `CHANGE REPLICATION SOURCE TO SOURCE_HOST = ?, SOURCE_PORT = ?, SOURCE_USER = ?, SOURCE_PASSWORD = ?,
           SOURCE_CONNECT_RETRY = 1, SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1`;
    const source = [primary.host, primary.port, user, password];
    await this.query(`SET GLOBAL read_only = ON; STOP REPLICA; ${follow}; START REPLICA`, source);
  }

  /** Stops the server for good and removes its files. */
  async stop(): Promise<void> {
    await this.kill();
    await this.scratch.remove();
  }

  private async end(signal: NodeJS.Signals): Promise<void> {
    this.running?.child.ref();
    this.running?.child.kill(signal);
    await this.running?.exited;
  }

  private settings(): Settings {
    const { certificate, options } = this;
    return {
      datadir: this.dataDir,
      tmpdir: this.dir,
      secure_file_priv: this.dir,
      socket: this.socket,
      pid_file: join(this.dir, 'server.pid'),
      log_error: join(this.dir, 'server.log'),
      bind_address: this.host,
      port: this.port,
      server_id: this.port,
      ...COMMON,
      ...(certificate ? { ssl_cert: certificate.certFile, ssl_key: certificate.keyFile } : NO_TLS),
      ...(options.durable ? { sync_binlog: 1 } : QUICK),
      ...options.settings,
    };
  }
}

function hasLiveThread({ pid }: ChildProcess): boolean {
  return readdirSync(`/proc/${pid}/task`).some((thread) => {
    try {
      return /\) [RSD] /.test(readFileSync(`/proc/${pid}/task/${thread}/stat`, 'utf8'));
    } catch {
      // It has ended since the listing.
      return false;
    }
  });
}

export async function startMysql(options: MysqlOptions = {}): Promise<Mysql> {
  const server = new Mysql(await freePort(), options);
  await promisify(execFile)('cp', ['-R', await mysqlTemplate(locate(MYSQL_SERVER)), server.dataDir]);
  const firstStart = join(server.dir, 'first-start.sql');
  writeFileSync(firstStart, FIRST_START);
  await server.start({ init_file: firstStart });
  return server;
}

/** A replica that follows `primary` by GTID, from its first transaction on. It has caught up when it is returned. */
export async function startMysqlReplica(primary: Mysql, options: MysqlOptions = {}): Promise<Mysql> {
  const replica = await startMysql({ ...options, settings: { read_only: 'ON', ...options.settings } });
  await replica.follow(primary);
  await catchUp(replica, primary);
  return replica;
}

/** Waits until `replica` has applied all that `primary` has committed. */
export async function catchUp(replica: Mysql, primary: Mysql): Promise<void> {
  const [position, wait] = IS_MARIADB
    ? ['gtid_binlog_pos', 'MASTER_GTID_WAIT']
    : ['gtid_executed', 'WAIT_FOR_EXECUTED_GTID_SET'];
  const [head] = await primary.query(`SELECT @@GLOBAL.${position} AS gtids`);
  const [outcome] = await replica.query(`SELECT ${wait}(?, 30) AS late`, [head?.gtids]);
  if (outcome?.late !== 0)
    throw new Error(`The replica did not catch up. Its log ends:\n${replica.log().slice(-2000)}`);
}
