import { GatewayError } from '../../errors.js';
import type { Loan } from '../../pool/loan.js';
import type { Pool } from '../../pool/pool.js';
import type { TextRow } from '../../statement/plan.js';
import { Frontend } from '../protocol/codes.js';
import { writeBind, writeExecute, writeParse } from '../protocol/frontend.js';
import { Lease, Show, silentHolder } from './lease.js';
import { Answer } from './own-statements.js';
import type { ServerConnection } from './server-connection.js';
import { isSetUpFor, NO_CLIENT, setUpSession } from './session-setup.js';
import type { Settings } from './settings.js';

export interface ErrandResult {
  readonly rows: TextRow[];
  /** The ParameterStatus values under the errand's settings. */
  readonly parameters: ReadonlyMap<string, string>;
}

/** Runs one of the gateway's own queries on a reserve connection. */
export async function runErrand(
  pool: Pool<ServerConnection>,
  settings: Settings,
  sql: string | ((connection: ServerConnection) => string),
  values: readonly string[],
): Promise<ErrandResult> {
  const loan = await borrow(pool, settings);
  const connection = loan.connection as ServerConnection;
  const answer = new Answer();
  try {
    await converse(connection, settings, (lease) => {
      writeParse(connection.out, '', Buffer.from(typeof sql === 'string' ? sql : sql(connection)), []);
      writeBind(
        connection.out,
        '',
        '',
        values.map((value) => Buffer.from(value)),
      );
      writeExecute(connection.out, '');
      for (const type of [Frontend.Parse, Frontend.Bind, Frontend.Execute]) lease.expect(type, Show.Nothing, answer);
    });
    if (answer.error) throw answer.error;
    return { rows: answer.takeRows('utf8'), parameters: connection.parameters };
  } finally {
    pool.release(loan);
  }
}

/** Sets an idle connection up, lets `write` add to that, and waits until the server is ready again. */
export function converse(
  connection: ServerConnection,
  settings: Settings,
  write?: (lease: Lease) => void,
): Promise<void> {
  return new Promise((resolve, reject) => {
    const wake = (): void => {
      if (lease.busy && !connection.lost) return;
      connection.receiver = undefined;
      if (lease.setupError) {
        connection.usable = false;
        reject(lease.setupError);
      } else if (connection.lost) {
        reject(new GatewayError('server-lost', 'the server closed the connection'));
      } else {
        resolve();
      }
    };
    const lease = new Lease(connection, silentHolder(wake));
    setUpSession(lease, settings, NO_CLIENT, false);
    write?.(lease);
    lease.sync(Show.Nothing);
    connection.flush();
    wake();
  });
}

function borrow(pool: Pool<ServerConnection>, settings: Settings): Promise<Loan<ServerConnection>> {
  return new Promise((resolve, reject) => {
    const wake = (): void => (loan.error ? reject(loan.error) : resolve(loan));
    const loan = pool.request('reserve', {
      wake,
      prefers: (connection: ServerConnection): boolean => isSetUpFor(connection, settings, NO_CLIENT),
    });
    if (!loan.waiting) wake();
  });
}
