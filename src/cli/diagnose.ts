import { setTimeout as delay } from 'node:timers/promises';
import { backendUrl } from '../config/backend-url.js';
import { isServer, type ServerBackend } from '../config/config.js';
import { duration } from '../config/quantities.js';
import type { ValueType } from '../config/value-types.js';
import { buildReport, type GatewayView, noLook } from '../hot-rows/diagnosis/build-report.js';
import { LEAST_PAUSE_MS, readLocks } from '../hot-rows/diagnosis/read-locks.js';
import { renderReport } from '../hot-rows/diagnosis/render.js';
import type { LockReport } from '../hot-rows/diagnosis/report.js';
import { printJson, printLines } from './terminal.js';

export interface DiagnoseOptions {
  readonly backend: string;
  readonly format: 'text' | 'json';
  readonly watch?: true;
  readonly interval?: string;
  readonly redactLiterals?: true;
}

const DEFAULT_INTERVAL = '2s';

/** Reports a server's lock waits. It needs no running gateway. */
export async function diagnose(options: DiagnoseOptions): Promise<void> {
  const { format, watch, interval, redactLiterals: redact = false } = options;
  const backend = serverAt(options.backend);
  if (interval !== undefined && !watch) throw new Error('--interval needs --watch');
  const intervalMs = parse('--interval', duration(`${LEAST_PAUSE_MS}ms`, '1h'), interval ?? DEFAULT_INTERVAL);
  const view: GatewayView = { redact, heldRows: [], clientOn: () => undefined, holderOf: () => undefined };
  const print = (report: LockReport): void => {
    if (format === 'json') printJson(report);
    else if (!watch) printLines(renderReport(report));
    else printLines([`--- ${report.checkedAt}`, ...(report.server ? renderReport(report) : report.gaps), '']);
  };
  print(buildReport(await readLocks(backend, !redact), view));
  while (watch) {
    await delay(intervalMs);
    // A server that has answered once is worth waiting for: it may be out of connections, or restarting.
    const look = await readLocks(backend, !redact).catch((error: Error) =>
      noLook([`The server could not be asked: ${error.message}.`]),
    );
    print(buildReport(look, view));
  }
}

function serverAt(url: string): ServerBackend {
  const backend = parse('--backend', backendUrl, url);
  if (isServer(backend)) return backend;
  const why = backend.kind === 'trino' ? 'Trino has no row locks' : 'DuckDB fails a conflicting write, and never waits';
  throw new Error(`--backend: must be a PostgreSQL, MySQL or MariaDB server; ${why}`);
}

function parse<Value>(flag: string, type: ValueType<Value>, text: string): Value {
  try {
    return type.parse(text, process.cwd());
  } catch (error) {
    throw new Error(`${flag}: ${(error as Error).message}`);
  }
}
