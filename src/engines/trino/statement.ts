import type { IncomingHttpHeaders } from 'node:http';
import { GatewayError, SqlError } from '../../errors.js';
import { bare, type Token } from '../duckdb/lexer.js';
import type { Argument, Column, Execution, Prepared, Result, ValueType } from '../engine.js';
import { TrinoFailure } from './errors.js';
import type { Parameters } from './parameters.js';
import { openResult } from './result.js';
import { preparedIn, type Runner, type Turn } from './runner.js';
import type { TrinoState } from './state.js';
import { type Effect, effectOf, isWrite, locateIn } from './statement-text.js';
import type { TrinoTransaction } from './transaction.js';
import { typeNamed } from './types.js';
import { stoppedBeforeCommit, unknownOutcome } from './write-outcome.js';

export interface SessionParts {
  readonly state: TrinoState;
  readonly runner: Runner;
  readonly transaction: TrinoTransaction;
}

/** A client's statement that Trino runs. */
export class TrinoStatement {
  /** The types that a Describe has promised. */
  private described: string | undefined;

  constructor(
    private readonly text: string,
    private readonly tokens: readonly Token[],
    private readonly parameters: Parameters,
    private readonly session: SessionParts,
  ) {}

  prepared(): Prepared {
    const verb = bare(this.tokens[0]);
    return {
      command: verb === 'show' || verb === 'explain' ? verb.toUpperCase() : 'SELECT',
      parameters: this.parameters.types,
      columns: undefined,
      describe: (signal): Promise<Column[] | undefined> => this.describe(signal),
      execute: (values, execution): Promise<Result> => this.execute(values, execution),
      close: (): void => {},
    };
  }

  private effectOf(tokens: readonly Token[]): Effect {
    return effectOf(tokens, (name) => this.session.state.prepared.get(name)?.effect);
  }

  private async describe(signal: AbortSignal): Promise<Column[] | undefined> {
    const { text, tokens, parameters } = this;
    const { runner, transaction } = this.session;
    const effect = this.effectOf(tokens);
    if (effect === 'write' || effect === 'session') return undefined;
    const request = { signal, transactionId: transaction.id };
    const [verb, name, literal] = tokens;
    const inner = bare(verb) === 'execute' && literal?.kind === 'string' ? literal.value : parameters.withTypedNulls();
    const rows = await (bare(verb) === 'execute' && literal?.kind !== 'string'
      ? runner.rows({
          ...request,
          sql: `DESCRIBE OUTPUT ${text.slice(name?.start, name?.end)}`,
          source: { text, tokens },
        })
      : runner.describe('OUTPUT', { ...request, sql: inner, locate: inner === text ? locateIn(text) : undefined }));
    const columns = rows.map((row) => ({ name: String(row[0]), type: typeNamed(String(row[4])) }));
    this.described = signatureOf(columns);
    return columns;
  }

  private async execute(values: readonly Argument[], execution: Execution): Promise<Result> {
    const { transaction, runner } = this.session;
    const turn = runner.host.turnOf?.(this.text) ?? { values: runner.host.values() };
    const effect = this.effectOf(this.tokens);
    const sql = this.parameters.types.length > 0 ? this.parameters.bind(values, transaction.settings.zone) : this.text;
    await transaction.enter(isWrite(effect), execution.signal);
    try {
      return await this.run(sql, effect, turn, execution);
    } catch (error) {
      const isRefused = error instanceof TrinoFailure && error.errorName === 'AUTOCOMMIT_WRITE_CONFLICT';
      // The client asked for no transaction, and Trino has done nothing yet.
      if (!isRefused || transaction.block !== 'implicit' || transaction.hasWritten) throw error;
      await transaction.abandon();
      const message = 'this catalog takes no write in a transaction, so the statement commits by itself';
      execution.notice({ severity: 'WARNING', sqlState: '01000', message });
      return this.run(sql, effect, turn, execution);
    }
  }

  private async run(sql: string, effect: Effect, turn: Turn, { signal, notice }: Execution): Promise<Result> {
    const { text, tokens } = this;
    const { runner, state, transaction } = this.session;
    const { id: transactionId, settings } = transaction;
    const { values } = turn;
    const writes = isWrite(effect);
    const reply: IncomingHttpHeaders = {};
    const warned = new Set<string>();
    const query = runner.start({
      ...{ sql, signal, values, transactionId, source: { text, tokens } },
      locate: sql === text ? locateIn(text) : locateIn(text, 2, 1),
      onPage: (page, headers) => {
        Object.assign(reply, headers);
        turn.onPage?.(page);
        for (const { message } of settings.get('client_min_messages') === 'error' ? [] : (page.warnings ?? [])) {
          if (!warned.has(message)) notice({ severity: 'WARNING', sqlState: '01000', message });
          warned.add(message);
        }
      },
    });
    const result = await openResult(query, effect, notice).catch(async (error: unknown) => {
      await query.stop();
      if (!writes) throw signal.aborted ? signal.reason : error;
      const unknown = transactionId === undefined && query.hasStarted && unknownOutcome(error);
      // Under EXPLAIN ANALYZE it is not the last stage that commits.
      const isRuledOut = unknown && effect === 'write' && (await stoppedBeforeCommit(query, error));
      throw unknown && !isRuledOut ? unknown : causedBy(signal, error);
    });
    transaction.hasWritten ||= writes && transactionId !== undefined;
    state.apply(reply, values);
    this.keep(preparedIn(reply));
    if (this.described === undefined || this.described === signatureOf(result.columns ?? [])) return result;
    result.close();
    throw new SqlError('0A000', 'cached plan must not change result type', { routine: 'RevalidateCachedQuery' });
  }

  private keep(header: string | undefined): void {
    if (header === undefined) return;
    const { state, runner } = this.session;
    const [verb, name, , ...inner] = this.tokens;
    if (bare(verb) !== 'prepare' || !name) throw new GatewayError('not-supported', 'PREPARE must stand alone');
    const limit = runner.host.config().maxPreparedStatements;
    if (state.prepared.size >= limit && !state.prepared.has(name.value)) {
      throw new GatewayError('limit-exceeded', `a client may hold ${limit} prepared statements`);
    }
    state.prepared.set(name.value, { header, effect: this.effectOf(inner) });
  }
}

function causedBy(signal: AbortSignal, error: unknown): unknown {
  return signal.aborted && error instanceof TrinoFailure && error.errorName === 'USER_CANCELED' ? signal.reason : error;
}

function signatureOf(columns: readonly { readonly type: ValueType }[]): string {
  return columns.map(({ type }) => type.kind + (type.array ? '[]' : '')).join();
}
