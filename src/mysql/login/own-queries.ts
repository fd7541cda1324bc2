import type { LiveConfig, MysqlBackend } from '../../config/config.js';
import { GatewayError } from '../../errors.js';
import type { TextRow } from '../../statement/plan.js';
import { deadline } from '../../wire/deadline.js';
import { unreachable } from '../../wire/server-socket.js';
import { ownLogin } from './connect-server.js';
import { dial, type Line } from './server-transport.js';
import { hangUp, query, queryWithin, quote } from './text-query.js';

/** A placeholder, or something in which a question mark is none. */
const PLACEHOLDER = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|`[^`]*`|\/\*.*?\*\/|(?:--\s|#)[^\n]*|\?/gs;

export function isMariaDb({ greeting }: Line): boolean {
  return greeting.version.includes('MariaDB');
}

/** Undoes the global settings that would change an answer, and has the server give up when the gateway does. */
export async function prepareOwnSession(line: Line, timeoutMs: number): Promise<void> {
  const limit = isMariaDb(line) ? `max_statement_time = ${timeoutMs / 1000}` : `max_execution_time = ${timeoutMs}`;
  await query(
    line,
    `SET NAMES utf8mb4, sql_mode = '', autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1,
       lock_wait_timeout = ${Math.ceil(timeoutMs / 1000)}, ${limit}`,
  );
}

/** Runs the planner's statements as the backend URL's account, one at a time, so that no login waits behind them. */
export class OwnQueries {
  private line: Line | undefined;
  private turn: Promise<unknown> = Promise.resolve();
  private idleTimer: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly backend: MysqlBackend,
    private readonly config: LiveConfig,
  ) {}

  /** Rejects with the server's error, or with `server-unreachable`. The wait for its turn counts towards the limit. */
  async run(sql: string, parameters: readonly string[]): Promise<TextRow[]> {
    const text = bind(sql, parameters);
    const endsAt = performance.now() + this.config().pool.connectTimeoutMs;
    return this.inTurn(async () => {
      clearTimeout(this.idleTimer);
      try {
        return (await this.send(text, endsAt))[0] ?? [];
      } finally {
        this.idleTimer = deadline(this.config().pool.idleTimeoutMs, () => void this.disconnect());
      }
    });
  }

  /** The next statement connects again. */
  disconnect(): Promise<void> {
    return this.inTurn(() => this.dropLine());
  }

  close(): void {
    this.closed = true;
    void this.dropLine();
    void this.disconnect();
  }

  private async send(sql: string, endsAt: number): Promise<TextRow[][]> {
    const { backend } = this;
    const limitMs = this.config().pool.connectTimeoutMs;
    const timeLeft = (): number => {
      const left = Math.ceil(endsAt - performance.now());
      if (left <= 0) throw unreachable(backend, `no answer within ${limitMs} ms`);
      return left;
    };
    const kept = this.line;
    if (kept) {
      const timeoutMs = timeLeft();
      try {
        return await queryWithin(backend, kept, sql, timeoutMs);
      } catch (error) {
        // The server may have closed a kept connection, which says nothing about a new one.
        if (!(error instanceof GatewayError)) throw error;
        this.line = undefined;
      }
    }
    if (this.closed) throw new GatewayError('shutting-down', 'the warehouse is being closed');
    this.line = await dial(backend, { ...ownLogin(backend), behaviour: 0 }, { timeoutMs: timeLeft() }, async (line) => {
      await prepareOwnSession(line, limitMs);
      return line;
    });
    return queryWithin(backend, this.line, sql, timeLeft());
  }

  private inTurn<Result>(job: () => Promise<Result>): Promise<Result> {
    const result = this.turn.then(job);
    this.turn = result.catch(() => undefined);
    return result;
  }

  private async dropLine(): Promise<void> {
    const { line } = this;
    clearTimeout(this.idleTimer);
    this.line = undefined;
    if (line) await hangUp(line);
  }
}

function bind(sql: string, parameters: readonly string[]): string {
  let used = 0;
  const text = sql.replace(PLACEHOLDER, (found) => (found === '?' ? quote(parameters[used++] ?? '') : found));
  if (used !== parameters.length) throw new Error(`${parameters.length} parameters for ${used} placeholders`);
  return text;
}
