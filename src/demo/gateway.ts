import { type ChildProcess, fork } from 'node:child_process';
import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ConfigSource } from '../config/load.js';
import { ACCOUNTS } from './clients.js';

export interface Ports {
  readonly port?: string;
  readonly mysqlPort?: string;
  readonly httpPort?: string;
}

export interface Addresses {
  readonly port: number;
  readonly consoleUrl: string;
}

/** A gateway in a process of its own, so that making the load does not slow it. All its files are in `dir`. */
export class DemoGateway {
  readonly password = randomBytes(6).toString('hex');
  readonly ready: Promise<Addresses>;
  /** Rejects when the process ends, and never resolves. */
  readonly failure: Promise<never>;
  private readonly child: ChildProcess;
  private readonly closed: Promise<unknown>;

  constructor(dir: string, ports: Ports) {
    const source = this.configure(dir, ports);
    this.child = fork(new URL('./gateway-process.js', import.meta.url), {
      stdio: ['ignore', 'pipe', 'inherit', 'ipc'],
    });
    this.child.send(source);
    this.closed = once(this.child, 'close');
    this.ready = this.readBanner();
    this.failure = this.closed.then(() => Promise.reject(new Error("the demo's gateway has stopped")));
  }

  async stop(): Promise<void> {
    this.child.kill('SIGTERM');
    await this.closed;
  }

  private configure(dir: string, { port, mysqlPort, httpPort }: Ports): ConfigSource {
    const usersFile = join(dir, 'users.txt');
    writeFileSync(usersFile, ACCOUNTS.map((user) => `"${user}" "${this.password}"\n`).join(''), { mode: 0o600 });
    const settings = {
      port,
      'mysql-port': mysqlPort,
      'http-port': httpPort,
      'data-dir': join(dir, 'data'),
      'embedded.password': this.password,
      'auth.users-file': usersFile,
      'log.level': 'error',
      'shutdown.drain-timeout': '1s',
    };
    return { overrides: Object.entries(settings).flatMap(([name, value]) => (value ? [[name, value] as const] : [])) };
  }

  /** The banner has the real ports, also where 0 asked for free ones. */
  private readBanner(): Promise<Addresses> {
    return new Promise((resolve) => {
      let banner = '';
      this.child.stdout?.setEncoding('utf8').on('data', (text: string) => {
        banner += text;
        const port = /postgres:\/\/\S+:(\d+)\//.exec(banner)?.[1];
        const origin = /(http:\/\/[^\s/]+)[\s/]/.exec(banner)?.[1];
        if (port && origin) resolve({ port: Number(port), consoleUrl: `${origin}/` });
      });
    });
  }
}
