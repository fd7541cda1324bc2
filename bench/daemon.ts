import { type SpawnOptions, spawn } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, openSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { scratch } from '../test/support/scratch.js';

const START_LIMIT_MS = 30_000;

export interface Daemon {
  readonly pid: number;
  /** Fails if the process had already ended. */
  stop(): Promise<void>;
}

export interface DaemonOptions {
  readonly command: string;
  /** May write files into `dir`, a temporary directory that goes with the process. */
  args(dir: string): string[];
  readonly user?: Pick<SpawnOptions, 'uid' | 'gid'>;
  isUp(): Promise<boolean>;
}

/** Starts a server that does not outlive this process. It logs to a file, so that we spend no time on its output. */
export async function startDaemon({ command, args, user, isUp }: DaemonOptions): Promise<Daemon> {
  const { dir, remove } = scratch('[ -s "$1/pid" ] && kill -KILL "$(cat "$1/pid")"');
  const logFile = join(dir, 'log');
  const log = openSync(logFile, 'w');
  // Linux shares the cores between sessions first, and each server process has its own. In ours, this one would have
  // to split a single share with pgbench, which no installed service does.
  const child = spawn(command, args(dir), { cwd: dir, detached: true, stdio: ['ignore', log, log], ...user });
  closeSync(log);
  await once(child, 'spawn');
  writeFileSync(join(dir, 'pid'), String(child.pid));
  const exited = once(child, 'exit').then(() => writeFileSync(join(dir, 'pid'), ''));
  const hasEnded = (): boolean => child.exitCode !== null || child.signalCode !== null;
  const failure = (what: string): Error =>
    new Error(`${command} ${what}. Its log ends:\n${readFileSync(logFile, 'utf8').slice(-4000)}`);

  const deadline = Date.now() + START_LIMIT_MS;
  while (!(await isUp().catch(() => false))) {
    if (hasEnded() || Date.now() > deadline) throw failure('did not start');
    await sleep(50);
  }
  return {
    pid: child.pid as number,
    async stop(): Promise<void> {
      if (hasEnded()) throw failure('ended by itself');
      child.kill('SIGTERM');
      await exited;
      await remove();
    },
  };
}
