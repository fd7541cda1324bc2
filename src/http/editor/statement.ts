import { randomUUID } from 'node:crypto';
import type { ClientFacts } from '../../admission/ticket.js';
import type { StatementRun } from '../../catalog/activity.js';
import type { Sources } from '../../catalog/sources.js';
import { shownMessage, shownText } from '../../catalog/statement-text.js';
import { instantOf } from '../../catalog/tables/table.js';
import { truncate } from '../../catalog/text.js';
import { asSqlError, GatewayError, type SqlError } from '../../errors.js';
import type { Column, Statement as Description } from '../api/contract/index.js';
import type { Connection } from '../connection/connect.js';
import type { ResultSink, TextRow } from '../connection/driver.js';
import { isWaiting, queueTimeMs } from '../monitor/readings.js';
import { StoredResult } from './stored-result.js';

const MAX_NOTICES = 50;
const MAX_SQL_LENGTH = 32_768;
/** What may arrive ahead of the row that is being read. */
const READ_AHEAD_BYTES = 1024 * 1024;

type Text = Pick<StatementRun, 'text' | 'statement'>;
type Whereabouts = Pick<Description, 'query_id' | 'queue' | 'computing_resource' | 'queue_time_ms'>;

/** The memory that all results share. */
export interface Room {
  take(bytes: number): boolean;
  give(bytes: number): void;
}

/** One text that the SQL editor runs, from its start until its result expires. */
export class Statement implements ResultSink {
  readonly id: string = randomUUID();
  readonly owner: ClientFacts;
  /** It never rejects. */
  readonly ended: Promise<void>;
  result = new StoredResult([]);
  endedAt: number | undefined;
  private readonly startedAt = performance.now();
  private readonly shownSql: string;
  private readonly notices: string[] = [];
  /** Both go at the end: they hold the password, and perhaps one in the text. */
  private active: { readonly connection: Connection; readonly text: Text; readonly sql: string } | undefined;
  private whereabouts: Whereabouts = { query_id: null, queue: null, computing_resource: null, queue_time_ms: 0 };
  private affectedRows: number | null = null;
  private error: Description['error'] = null;
  private stoppedBy: 'user' | 'limit' | undefined;
  private unparsedBytes = 0;

  constructor(
    private readonly sources: Sources,
    private readonly room: Room,
    connection: Connection,
    sql: string,
    text: Text,
  ) {
    this.owner = connection.session.facts;
    this.shownSql = shownText(text, MAX_SQL_LENGTH);
    this.active = { connection, text, sql };
    connection.socket.on('data', (chunk: Buffer) => this.guard(chunk.length));
    this.ended = this.run(connection, sql);
  }

  get status(): Description['status'] {
    const run = this.active?.connection.session.run;
    if (this.active) return run && isWaiting(run) ? 'waiting' : 'running';
    if (!this.error) return 'succeeded';
    return this.stoppedBy === 'user' ? 'cancelled' : 'failed';
  }

  cancel(): void {
    if (!this.active) return;
    this.stoppedBy = 'user';
    void this.active.connection.session.cancel();
  }

  /** Stops it if it runs, and frees its rows. */
  discard(): void {
    this.active?.connection.socket.destroy();
    this.columns([]);
    this.result.isTruncated = true;
  }

  describe(maxSqlLength: number = MAX_SQL_LENGTH): Description {
    const { owner, result, endedAt } = this;
    this.locate();
    return {
      id: this.id,
      status: this.status,
      stage: this.active ? (this.active.connection.session.run?.stage ?? 'planning') : null,
      sql: truncate(this.shownSql, maxSqlLength),
      warehouse: owner.warehouse,
      database: owner.database,
      user: owner.user,
      ...this.whereabouts,
      started_at: instantOf(this.startedAt),
      duration_ms: Math.ceil((endedAt ?? performance.now()) - this.startedAt),
      columns: [...result.columns],
      row_count: result.rowCount,
      truncated: result.isTruncated,
      affected_rows: this.affectedRows,
      notices: this.notices,
      error: this.error,
      expires_at: endedAt === undefined ? null : instantOf(endedAt + this.sources.config().http.resultRetentionMs),
    };
  }

  columns(columns: readonly Column[]): void {
    this.unparsedBytes = 0;
    this.room.give(this.result.bytes);
    this.result = new StoredResult(columns);
  }

  row(row: TextRow): void {
    const { result, sources, room } = this;
    this.unparsedBytes = 0;
    if (result.isTruncated) return;
    result.add(row, (bytes) => result.bytes + bytes <= sources.config().http.maxResultBytes && room.take(bytes));
    if (result.isTruncated) void this.stopIfHarmless();
  }

  affected(rows: number): void {
    this.unparsedBytes = 0;
    this.affectedRows = (this.affectedRows ?? 0) + rows;
  }

  notice(message: string): void {
    this.unparsedBytes = 0;
    if (this.notices.length < MAX_NOTICES) this.notices.push(this.masked({ sqlState: '00000', message }));
  }

  private async run({ session, driver, socket }: Connection, sql: string): Promise<void> {
    try {
      await driver.run(sql, this);
      if (session.state.startsWith('idle in transaction')) {
        this.notices.push('The transaction was left open, so it was rolled back: end the text with COMMIT.');
      }
    } catch (cause) {
      const error = asSqlError(cause);
      const isOwnCancel = this.stoppedBy === 'limit' && ['57014', '70100'].includes(error.sqlState);
      if (!isOwnCancel) this.fail(error);
    }
    this.locate();
    this.active = undefined;
    this.endedAt = performance.now();
    if (!socket.destroyed) driver.sayGoodbye();
  }

  private fail(error: SqlError): void {
    const { hint, position = null } = error.notes;
    const masked = hint === undefined ? null : this.masked({ sqlState: error.sqlState, message: hint });
    this.error = { message: this.masked(error), sql_state: error.sqlState, hint: masked, position };
  }

  /** Admins see the statement too, and a server may echo a password of its text. */
  private masked(error: StatementRun['error']): string {
    return (this.active && shownMessage({ text: this.active.text.text, error }, false)) ?? '';
  }

  private locate(): void {
    const run = this.active?.connection.session.run;
    if (!run) return;
    this.whereabouts = {
      query_id: this.sources.queryLog.idOf(run.sequence),
      queue: run.placement?.queue ?? null,
      computing_resource: run.resource,
      queue_time_ms: Math.ceil(queueTimeMs(run, performance.now())),
    };
  }

  /** A cancel would undo a write, so only a plain read is spared the rows that nobody will see. */
  private async stopIfHarmless(): Promise<void> {
    if (!this.active) return;
    const { connection, sql, text } = this.active;
    if (text.text.shape.statements.length > 1) return;
    const plan = await this.sources.explain(connection.session, sql).catch(() => undefined);
    const onlyReads = plan?.facts.command === 'SELECT' && plan.facts.writeTables.length === 0 && !plan.lastingEffect;
    if (!onlyReads || !this.active) return;
    this.stoppedBy ??= 'limit';
    await connection.session.cancel();
  }

  /** A driver gathers a whole row before it hands it over, however large. */
  private guard(bytes: number): void {
    const { maxResultBytes } = this.sources.config().http;
    this.unparsedBytes += bytes;
    if (this.unparsedBytes <= maxResultBytes + READ_AHEAD_BYTES) return;
    const message = `a row is larger than console.max-result-size (${maxResultBytes} bytes), so the connection was closed`;
    this.active?.connection.socket.destroy(new GatewayError('limit-exceeded', message));
  }
}
