import { LRUCache } from 'lru-cache';
import { isName, type Token } from '../../engines/duckdb/lexer.js';
import type { Runner } from '../../engines/duckdb/runner.js';
import { prepareStatement } from '../../engines/duckdb/statement.js';
import type { Argument, Execution, Prepared, Result, ValueType } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import type { ClientActivity } from '../activity.js';
import { QUERY_LOG } from '../query-log/entry.js';
import { SIGNAL_FUNCTIONS, type Signaller, signaller } from '../signals.js';
import type { Sources } from '../sources.js';
import { TABLES } from '../tables/index.js';
import type { Table } from '../tables/table.js';
import { checkQuery } from './check.js';
import { Gate } from './gate.js';
import { HeldResults } from './held-results.js';
import { Sandbox } from './sandbox.js';
import { registerSignalFunctions } from './signal-functions.js';
import { createTableSql, Snapshot } from './snapshot.js';
import { ownerOf, SpareSandboxes } from './spare-sandboxes.js';

const MAX_DESCRIPTIONS = 200;
const MAX_DESCRIBED_LENGTH = 1_000_000;

export interface Query {
  readonly client: ClientActivity;
  readonly text: string;
  readonly tokens: readonly Token[];
  readonly types: readonly (ValueType | undefined)[];
}

type Description = Pick<Prepared, 'parameters' | 'columns'>;

/** Answers SELECTs on the system tables. It needs no warehouse. */
export class SystemSql {
  private readonly gate: Gate;
  private readonly spares: SpareSandboxes;
  private readonly results = new HeldResults();
  /** A query that is polled is described only once. */
  private readonly descriptions = new LRUCache<string, Description>({
    max: MAX_DESCRIPTIONS,
    maxSize: MAX_DESCRIBED_LENGTH,
    sizeCalculation: (_description, key): number => key.length,
  });

  constructor(private readonly sources: Sources) {
    this.gate = new Gate((error) => sources.log.error({ err: error }, 'fault in the queue of the system tables'));
    this.spares = new SpareSandboxes((error) => sources.log.error({ err: error }, 'fault in closing a sandbox'));
  }

  async prepare(query: Query, signal: AbortSignal): Promise<Prepared> {
    checkQuery(query.tokens);
    const key = JSON.stringify([query.text, query.types]);
    const description = this.descriptions.get(key) ?? (await this.describe(query, signal));
    this.descriptions.set(key, description);
    return {
      command: 'SELECT',
      ...description,
      execute: (values, execution): Promise<Result> => this.execute(query, values, execution),
      close: (): void => {},
    };
  }

  async close(): Promise<void> {
    await this.gate.close();
    await this.spares.close();
  }

  private describe(query: Query, signal: AbortSignal): Promise<Description> {
    return this.inSandbox(query, signal, undefined, async ({ parameters, columns }) => ({ parameters, columns }));
  }

  private execute(query: Query, values: readonly Argument[], execution: Execution): Promise<Result> {
    return this.inSandbox(query, execution.signal, execution, async (statement, signal) =>
      this.results.hold(await statement.execute(values, withSignal(execution, signal))),
    );
  }

  /** Without an execution the tables stay empty and nobody is signalled. */
  private inSandbox<T>(
    { client, text, tokens, types }: Query,
    clientSignal: AbortSignal,
    execution: Execution | undefined,
    use: (statement: Prepared, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    const names = new Set(tokens.filter(isName).map((token) => token.value.toLowerCase()));
    const tables = TABLES.filter((table) => names.has(table.name));
    let signalFailure: unknown;
    const signals = SIGNAL_FUNCTIONS.some((name) => names.has(name));
    // A spare can no longer read the log's files, and a registered function cannot be taken back.
    const isReusable = !signals && !(execution && tables.includes(QUERY_LOG));
    const owner = ownerOf(client);
    return this.gate.run(clientSignal, async (signal) => {
      const spare = isReusable ? this.spares.take(owner) : undefined;
      const sandbox = spare ?? (await Sandbox.open(client, this.sources.version));
      const { runner } = sandbox;
      let isKept = false;
      try {
        const ownPid = `CREATE OR REPLACE MACRO pg_backend_pid() AS ${client.pid}::INTEGER`;
        await runner.run([ownPid, ...tables.map(createTableSql)].join('; '));
        if (execution) {
          const snapshot = new Snapshot(runner, this.sources, client, withSignal(execution, signal));
          for (const table of tables) await snapshot.load(table);
        }
        if (signals) {
          const send: Signaller = execution ? await signaller(this.sources, client, execution) : (): null => null;
          registerSignalFunctions(runner.connection, send, (error) => (signalFailure = error));
        }
        await sandbox.seal();
        let statement: Prepared | undefined;
        let result: T;
        try {
          statement = await prepareStatement(runner, text, types, signal, tokens);
          result = await use(statement, signal);
        } catch (error) {
          throw signalFailure ?? withHint(error);
        } finally {
          statement?.close();
        }
        isKept = isReusable && !signal.aborted && (await empty(runner, tables));
        return result;
      } finally {
        if (isKept) this.spares.keep(owner, sandbox);
        else await sandbox.close();
      }
    });
  }
}

function withSignal(execution: Execution, signal: AbortSignal): Execution {
  return { signal, notice: (notice): void => execution.notice(notice) };
}

/** False if that fails, which must not cost the client its result. */
function empty(runner: Runner, tables: readonly Table[]): Promise<boolean> {
  const drops = tables.map(({ schema, name }) => `DROP TABLE ${schema}.${name}`);
  return runner.run(['ROLLBACK', ...drops].join('; ')).then(
    () => true,
    () => false,
  );
}

function withHint(error: unknown): unknown {
  if (!(error instanceof SqlError) || error.sqlState !== '42P01') return error;
  const names = TABLES.map(({ schema, name }) => (schema === 'main' ? name : `${schema}.${name}`));
  return new SqlError(error.sqlState, error.message, {
    hint: `A query on system tables can read only those: ${names.join(', ')}.`,
  });
}
