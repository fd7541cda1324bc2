import type { IncomingHttpHeaders } from 'node:http';
import type { LiveConfig } from '../../config/config.js';
import type { EngineValues } from '../../config/engine-values.js';
import type { Token } from '../duckdb/lexer.js';
import type { Row } from '../engine.js';
import type { Headers, TrinoEndpoint } from './endpoint.js';
import type { Locate } from './errors.js';
import type { Page } from './page.js';
import { type QueryRequest, TrinoQuery } from './query.js';
import { allRows, openResult } from './result.js';
import type { DriverSettings } from './settings.js';
import type { TrinoState } from './state.js';
import { locateIn } from './statement-text.js';

/** A longer statement is sent to PREPARE, which compresses it for the header. */
const MAX_PLAIN_HEADER = 2048;

/** What a session needs to know of the client that it serves. */
export interface TrinoHost {
  readonly config: LiveConfig;
  /** Where a statement that starts now must go. */
  endpoint(): TrinoEndpoint;
  values(): EngineValues;
  /** Called once as the client's statement with this text starts. */
  turnOf?(text: string): Turn | undefined;
}

/** One execution of a client's statement. */
export interface Turn {
  readonly values: EngineValues;
  onPage?(page: Page): void;
}

export interface Submission extends Pick<QueryRequest, 'sql' | 'signal' | 'locate' | 'onPage'> {
  readonly transactionId?: string | undefined;
  readonly values?: EngineValues;
  /** The client's statement, for the prepared ones that it names. */
  readonly source?: { readonly text: string; readonly tokens: readonly Token[] };
  readonly headers?: Headers;
}

/** Starts the queries of one session, and knows which of them Trino still runs. */
export class Runner {
  private readonly running = new Set<TrinoQuery>();

  constructor(
    readonly host: TrinoHost,
    private readonly state: TrinoState,
    private readonly settings: DriverSettings,
  ) {}

  start({ transactionId, source, values = this.host.values(), ...rest }: Submission): TrinoQuery {
    const { host, settings } = this;
    const headers = {
      ...this.state.headers(values, source?.tokens, source?.text),
      'x-trino-source':
        settings
          .get('application_name')
          .replace(/[^ -~]/g, '?')
          .slice(0, 256) || 'sluice',
      'x-trino-time-zone': settings.zone,
      ...(transactionId && { 'x-trino-transaction-id': transactionId }),
      ...rest.headers,
    };
    const query = new TrinoQuery({ ...rest, headers, values, endpoint: host.endpoint(), config: host.config });
    this.running.add(query);
    void query.ended.then(() => this.running.delete(query));
    return query;
  }

  /** Call when every result has been closed. Settles once Trino has stopped them all. */
  async settle(): Promise<void> {
    for (const query of this.running) await query.ended;
  }

  async rows(submission: Submission): Promise<Row[]> {
    try {
      return await allRows(await openResult(this.start(submission), 'read', () => undefined));
    } catch (error) {
      throw submission.signal.aborted ? submission.signal.reason : error;
    }
  }

  /** Returns the headers of its replies. */
  async command(
    sql: string,
    signal: AbortSignal,
    transactionId?: string,
    locate?: Locate,
  ): Promise<IncomingHttpHeaders> {
    const reply: IncomingHttpHeaders = {};
    await this.rows({ sql, signal, transactionId, locate, onPage: (_, headers) => void Object.assign(reply, headers) });
    return reply;
  }

  /** Has Trino parse it, and returns its form for a header. */
  async prepare(sql: string, signal: AbortSignal): Promise<string> {
    return preparedIn(await this.command(`PREPARE sluice FROM\n${sql}`, signal, undefined, locateIn(sql, 2))) ?? '';
  }

  /** Analyses it without running it. */
  async describe(what: 'INPUT' | 'OUTPUT', { sql, ...rest }: Submission): Promise<Row[]> {
    const plain = encodeURIComponent(sql);
    const isShort = plain.length <= MAX_PLAIN_HEADER;
    const headers = {
      'x-trino-prepared-statement': `sluice=${isShort ? plain : await this.prepare(sql, rest.signal)}`,
    };
    // PREPARE lays the text out anew.
    return this.rows({ ...rest, sql: `DESCRIBE ${what} sluice`, headers, locate: isShort ? rest.locate : undefined });
  }
}

export function preparedIn(reply: IncomingHttpHeaders): string | undefined {
  return (reply['x-trino-added-prepare'] as string | undefined)?.split('=')[1];
}
