import { type Lease, Show } from './lease.js';
import { Answer, runOwn } from './own-statements.js';
import { Settings } from './settings.js';

const ONE_SETTING = `SELECT 'setting', $1::pg_catalog.text, pg_catalog.current_setting($1, true)`;

const EVERYTHING = `
SELECT 'setting', pg_catalog.lower(name), pg_catalog.current_setting(name) FROM pg_catalog.pg_settings
WHERE source = 'session' AND name NOT IN ('transaction_isolation', 'transaction_read_only', 'transaction_deferrable')
UNION ALL SELECT 'holds', 'temporary objects', NULL WHERE EXISTS (SELECT FROM pg_catalog.pg_depend
  WHERE refclassid = 'pg_catalog.pg_namespace'::pg_catalog.regclass AND refobjid = pg_catalog.pg_my_temp_schema())
UNION ALL SELECT 'holds', 'advisory locks', NULL WHERE EXISTS (SELECT FROM pg_catalog.pg_locks
  WHERE locktype = 'advisory' AND pid = pg_catalog.pg_backend_pid())
UNION ALL SELECT 'holds', 'listeners', NULL WHERE EXISTS (SELECT FROM pg_catalog.pg_listening_channels())
UNION ALL SELECT 'holds', 'cursors', NULL WHERE EXISTS (SELECT FROM pg_catalog.pg_cursors WHERE is_holdable)
UNION ALL SELECT 'holds', 'prepared statements', NULL WHERE EXISTS (SELECT FROM pg_catalog.pg_prepared_statements
  WHERE from_sql)
UNION ALL SELECT 'kept', pg_catalog.count(*)::pg_catalog.text, NULL FROM pg_catalog.pg_prepared_statements`;

/** State that cannot follow a client to another connection. */
export type Holding = 'temporary objects' | 'advisory locks' | 'listeners' | 'cursors' | 'prepared statements';

export interface SessionState {
  readonly settings: Settings;
  /** Undefined if only settings were asked for. */
  readonly holdings: ReadonlySet<Holding> | undefined;
  /** The server has fewer prepared statements than the gateway has put there. */
  readonly lostStatements: boolean;
}

/** Asks an idle session what a client's transaction left in it. The server knows what was rolled back; we do not. */
export class SessionProbe {
  private readonly answer = new Answer();
  private readonly statementsExpected: number;

  /** `names` are read one by one. With `everything`, they need hold only what pg_settings does not list. */
  constructor(
    private readonly lease: Lease,
    names: ReadonlySet<string>,
    private readonly everything: boolean,
  ) {
    if (everything) runOwn(lease, { sql: EVERYTHING }, Show.Nothing, this.answer);
    this.statementsExpected = lease.connection.statements.size;
    for (const name of new Set([...names, 'role', 'session_authorization'])) {
      runOwn(lease, { sql: ONE_SETTING, values: [Buffer.from(name, 'latin1')] }, Show.Nothing, this.answer);
    }
    lease.sync(Show.Nothing);
  }

  /** Call once the lease is no longer busy. Undefined if the server would not say. */
  result(user: string, mayHaveDefaultRole: boolean): SessionState | undefined {
    if (this.answer.error) return undefined;
    const values = new Map(this.everything ? [] : this.lease.connection.settings.values);
    const holdings = new Set<Holding>();
    let lostStatements = false;
    for (const [kind, name, value] of this.answer.takeRows('latin1')) {
      if (kind === 'holds') holdings.add(name as Holding);
      else if (kind === 'kept') lostStatements = Number(name) < this.statementsExpected;
      else if (value !== null) values.set(name as string, value as string);
    }
    if (values.get('role') === 'none' && !mayHaveDefaultRole) values.delete('role');
    if (values.get('session_authorization') === Buffer.from(user).toString('latin1')) {
      values.delete('session_authorization');
    }
    return { settings: new Settings(values), holdings: this.everything ? holdings : undefined, lostStatements };
  }
}
