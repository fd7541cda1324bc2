import { maySee } from '../../catalog/access.js';
import type { Sources } from '../../catalog/sources.js';
import { ApiError } from '../api/api-error.js';
import type { Caller } from '../api/caller.js';
import { blaming } from '../api/failures.js';
import { accountOf, nextToEvict } from './eviction.js';
import { type Room, Statement } from './statement.js';

const MAX_RUNNING_OF_ACCOUNT = 4;
const MAX_RUNNING = 64;
const MAX_STORED_OF_ACCOUNT = 50;
const MAX_STORED = 1000;
const MAX_BYTES = 256 * 1024 * 1024;
const SWEEP_MS = 10_000;

/** The SQL editor's statements. Results stay in memory, so that no copy of the data is left on the gateway's disk. */
export class Statements implements Room {
  /** By id, the oldest first. */
  private readonly all = new Map<string, Statement>();
  /** The account of each statement that is connecting or running. */
  private readonly running: string[] = [];
  private bytes = 0;

  constructor(private readonly sources: Sources) {
    setInterval(() => this.sweep(), SWEEP_MS).unref();
  }

  async start(caller: Caller, sql: string, database: string | undefined): Promise<Statement> {
    const account = accountOf(caller.facts);
    const leave = this.enter(account, caller.isAdmin);
    try {
      const statement = await this.open(caller, sql, database);
      void statement.ended.then(leave);
      const ended = [...this.all.values()].filter(({ endedAt }) => endedAt !== undefined);
      const own = ended.filter(({ owner }) => accountOf(owner) === account);
      for (const old of [...own.slice(0, 1 - MAX_STORED_OF_ACCOUNT), ...ended.slice(0, 1 - MAX_STORED)]) this.drop(old);
      this.all.set(statement.id, statement);
      return statement;
    } catch (error) {
      leave();
      throw error;
    }
  }

  /** Newest first. */
  visibleTo(caller: Caller): Statement[] {
    this.sweep();
    return [...this.all.values()].filter(({ owner }) => maySee(caller, owner)).reverse();
  }

  /** Another account's statement looks like none at all. */
  find(caller: Caller, id: string): Statement {
    this.sweep();
    const statement = this.all.get(id);
    if (statement && maySee(caller, statement.owner)) return statement;
    throw new ApiError(404, 'there is no such statement, or its result has expired', { field: 'id' });
  }

  drop(statement: Statement): void {
    if (this.all.delete(statement.id)) statement.discard();
  }

  take(bytes: number): boolean {
    while (this.bytes + bytes > MAX_BYTES) {
      const statement = nextToEvict(this.all.values());
      if (!statement) return false;
      this.drop(statement);
    }
    this.bytes += bytes;
    return true;
  }

  give(bytes: number): void {
    this.bytes -= bytes;
  }

  private enter(account: string, isAdmin: boolean): () => void {
    const { running } = this;
    if (running.filter((each) => each === account).length >= MAX_RUNNING_OF_ACCOUNT) {
      throw new ApiError(429, `an account may run ${MAX_RUNNING_OF_ACCOUNT} statements at once in the SQL editor`);
    }
    if (running.length >= MAX_RUNNING && !isAdmin) {
      throw new ApiError(429, `the SQL editor is already running its limit of ${MAX_RUNNING} statements`);
    }
    running.push(account);
    return (): void => void running.splice(running.indexOf(account), 1);
  }

  private async open(caller: Caller, sql: string, database: string | undefined): Promise<Statement> {
    const connection = await caller.connect({ database });
    try {
      const text = await blaming('sql', async () => connection.session.read(sql));
      const [statement] = text.shape.statements;
      if (!statement) throw new ApiError(400, 'sql: the text holds no statement', { field: 'sql' });
      // Whoever has left would not learn that it ran.
      caller.signal.throwIfAborted();
      return new Statement(this.sources, this, connection, sql, { text, statement });
    } catch (error) {
      connection.socket.destroy();
      throw error;
    }
  }

  private sweep(): void {
    const oldest = performance.now() - this.sources.config().http.resultRetentionMs;
    for (const statement of this.all.values()) if ((statement.endedAt ?? oldest) < oldest) this.drop(statement);
  }
}
