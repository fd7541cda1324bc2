import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { SHIPPED_SCRIPT, SLUICE_SCRIPT } from './command.js';
import { Endpoint, type Login } from './endpoint.js';
import { MysqlEndpoint } from './mysql-endpoint.js';
import { freePort } from './ports.js';
import { scratch } from './scratch.js';

export const EMBEDDED_LOGIN: Login = { user: 'sluice', password: 'embedded-secret', database: 'sluice' };

const START_LIMIT_MS = 30_000;
const ERROR_LOG_LINE = /^\{.*"level":(?:[5-9]\d|"error"|"fatal")/;

export interface GatewayOptions {
  /** Without one, the gateway serves its embedded database. */
  readonly backend?: Endpoint | MysqlEndpoint;
  /** Appended to the backend's URL, such as `?sslmode=require`. */
  readonly urlSuffix?: string;
  readonly set?: Readonly<Record<string, string | number | boolean>>;
  readonly configFile?: string;
  readonly dataDir?: string;
  /** Run bin/ and dist/, and not the test run's bundle of them. */
  readonly asShipped?: boolean;
  readonly nodeFlags?: readonly string[];
}

/** `sluice serve` as a child process. It does not outlive this process. */
export class Gateway extends Endpoint {
  private readonly scratch = scratch('[ -s "$1/pid" ] && kill -KILL "$(cat "$1/pid")"');
  readonly dataDir: string;
  /** Its MySQL port, which is open only when it has a MySQL warehouse. */
  readonly mysql: MysqlEndpoint;
  /** Standard output and error of all its runs. */
  output = '';
  private child: ChildProcess | undefined;
  private exit: Promise<number | null> = Promise.resolve(null);
  private exitAsked = false;
  private deaths: string[] = [];
  private checkedUpTo = 0;

  constructor(
    port: number,
    readonly httpPort: number,
    mysqlPort: number,
    private readonly options: GatewayOptions,
  ) {
    super(port, options.backend?.login ?? EMBEDDED_LOGIN);
    this.mysql = new MysqlEndpoint(mysqlPort, this.login);
    this.dataDir = options.dataDir ?? join(this.scratch.dir, 'data');
  }

  get pid(): number | undefined {
    return this.child?.pid;
  }

  /** Starts it, again if it has ended, and waits for /healthz. */
  async start(): Promise<void> {
    const child = spawn(process.execPath, [
      ...(this.options.nodeFlags ?? []),
      this.options.asShipped ? SHIPPED_SCRIPT : SLUICE_SCRIPT,
      'serve',
      ...this.flags(),
    ]);
    const pidFile = join(this.scratch.dir, 'pid');
    writeFileSync(pidFile, String(child.pid));
    for (const stream of [child.stdout, child.stderr]) {
      stream.setEncoding('utf8').on('data', (text: string) => {
        this.output += text;
      });
    }
    this.child = child;
    this.exitAsked = false;
    this.exit = once(child, 'close').then(([code, signal]) => {
      writeFileSync(pidFile, '');
      this.child = undefined;
      if (!this.exitAsked) this.deaths.push(`It ended unasked (${signal ?? code}):\n${this.output.slice(-4000)}`);
      return code;
    });
    const deadline = Date.now() + START_LIMIT_MS;
    while ((await this.httpStatus('/healthz')) !== 200) {
      if (!this.child || Date.now() > deadline) throw new Error(`The gateway did not start:\n${this.output}`);
      await sleep(25);
    }
  }

  /** Undefined when nothing answers. */
  async httpStatus(path: string): Promise<number | undefined> {
    const request = get({ host: this.host, port: this.httpPort, path, agent: false });
    const [response] = await once(request, 'response').catch(() => []);
    return response?.on('error', () => {}).resume().statusCode;
  }

  reload(): void {
    this.child?.kill('SIGHUP');
  }

  /** Sends a signal that should end it, and gives the exit code. */
  kill(signal: NodeJS.Signals = 'SIGKILL'): Promise<number | null> {
    this.exitAsked = true;
    this.child?.kill(signal);
    return this.exit;
  }

  /** kill -9, then a start on the same ports and data directory. */
  async restart(): Promise<void> {
    await this.kill();
    await this.start();
  }

  /** Its unasked deaths and error-level log lines since the last call. A test that provokes one takes it with this. */
  takeFaults(): string[] {
    const end = this.output.lastIndexOf('\n') + 1;
    const lines = this.output.slice(this.checkedUpTo, end).split('\n');
    this.checkedUpTo = end;
    return [...lines.filter((line) => ERROR_LOG_LINE.test(line)), ...this.deaths.splice(0)];
  }

  assertSound(): void {
    const faults = this.takeFaults();
    if (faults.length > 0) throw new Error(`The gateway had faults:\n${faults.join('\n')}`);
  }

  /** Ends it for good, and fails if it had a fault. */
  async stop(): Promise<void> {
    await this.kill();
    await this.scratch.remove();
    this.assertSound();
  }

  private flags(): string[] {
    const { backend, urlSuffix = '', configFile, set } = this.options;
    const properties = { ...(backend ? {} : { 'embedded.password': EMBEDDED_LOGIN.password }), ...set };
    return [
      ...['--port', String(this.port), '--http-port', String(this.httpPort), '--data-dir', this.dataDir],
      ...['--mysql-port', String(this.mysql.port)],
      ...(backend ? ['--backend', backend.url() + urlSuffix] : []),
      ...(configFile ? ['--config', configFile] : []),
      ...Object.entries(properties).flatMap(([name, value]) => ['--set', `${name}=${value}`]),
    ];
  }
}

export async function startGateway(options: GatewayOptions = {}): Promise<Gateway> {
  const gateway = new Gateway(await freePort(), await freePort(), await freePort(), options);
  await gateway.start();
  return gateway;
}
