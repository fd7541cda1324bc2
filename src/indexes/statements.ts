import { fold } from '../engines/duckdb/lexer.js';
import { localStatement } from '../engines/duckdb/local-statement.js';
import type { Workspace } from '../engines/duckdb/workspace.js';
import type { Execution, Prepared } from '../engines/engine.js';
import { GatewayError, SqlError } from '../errors.js';
import type { Progress } from './build.js';
import type { CreateIndex, DropIndex, IndexCommand } from './commands.js';
import { read } from './database.js';
import type { DefinedIndex, FileIndexes, Index } from './file-indexes.js';
import { STATUS_COLUMNS, statusOf } from './status.js';
import type { ViewNames } from './view-names.js';

const PROGRESS_NOTICE_MS = 5000;

const say = (execution: Execution, message: string): void =>
  execution.notice({ severity: 'NOTICE', sqlState: '00000', message });

export const nameTaken = (name: string): SqlError => new SqlError('42P07', `index "${name}" already exists`);

/** CREATE, UPDATE, DROP and SHOW INDEX, for one session. */
export class IndexStatements {
  constructor(
    private readonly indexes: FileIndexes,
    private readonly workspace: Workspace,
    private readonly names: ViewNames,
  ) {}

  /** Undefined for one that is DuckDB's to run. */
  prepare(command: IndexCommand | undefined): Prepared | undefined {
    switch (command?.verb) {
      case 'create':
        return this.changing('CREATE INDEX', (execution) => this.create(command, execution));
      case 'update':
        // libpq wants a row count in any tag that begins with UPDATE.
        return {
          ...this.changing('UPDATE INDEX', (execution) => this.update(command.name, execution)),
          command: 'ALTER INDEX',
        };
      case 'drop':
        if (!command.names.some((name) => this.indexes.byName.has(name))) return undefined;
        return this.changing('DROP INDEX', (execution) => this.drop(command, execution));
      case 'show':
        return localStatement('SHOW', ({ signal }) => this.show(command.name, signal), STATUS_COLUMNS);
      default:
        return undefined;
    }
  }

  private changing(command: string, work: (execution: Execution) => Promise<void>): Prepared {
    const { workspace } = this;
    return localStatement(command, async (execution) => {
      if (workspace.settings.get('transaction_read_only') === 'on') {
        throw new SqlError('25006', `cannot execute ${command} in a read-only transaction`);
      }
      if (workspace.block === 'explicit') {
        const message = `${command} of a file index cannot run inside a transaction block`;
        throw new SqlError('25001', message, { detail: 'A rollback could not undo it.' });
      }
      await workspace.ready();
      await work(execution);
    });
  }

  private async create({ name, ifNotExists, kind, view, column }: CreateIndex, execution: Execution): Promise<void> {
    const found = await this.names.find(view, execution.signal);
    if ((await this.isOnTable(name, execution.signal)) || this.indexes.byName.has(name)) {
      if (!ifNotExists) throw nameTaken(name);
      return say(execution, `index "${name}" already exists, skipping`);
    }
    if (found === undefined) {
      const hint = `A ${kind} index needs a view over Parquet files that is not temporary.`;
      throw new SqlError('42P01', `there is no view "${view.join('.')}" to index`, { hint });
    }
    const definition = { kind, schema: found.schema, view: found.name, column };
    await this.build({ name, definition, isStored: false }, found.sql, execution);
    if (!this.indexes.isEnabled)
      say(execution, 'queries use file indexes only with hetu.heuristicindex.filter.enabled=true');
  }

  private async update(name: string, execution: Execution): Promise<void> {
    const index = this.find(name);
    const { definition, damage } = index;
    if (definition === undefined) {
      const hint = 'Drop it, and create it again.';
      throw new SqlError('XX002', `the definition of index "${name}" is lost`, { detail: damage, hint });
    }
    const found = await this.names.find([definition.schema, definition.view].map(fold), execution.signal);
    if (found === undefined) throw new SqlError('42P01', `the view "${definition.view}" of index "${name}" is gone`);
    const { read, total } = await this.build(index as DefinedIndex, found.sql, execution);
    say(execution, `index "${name}": read ${read} of ${total} files`);
  }

  private async build(index: DefinedIndex, sql: string, execution: Execution): Promise<Progress> {
    const progress: Progress = { total: 0, done: 0, read: 0, failed: 0 };
    const report = (): void =>
      say(execution, `index "${index.name}": ${progress.done} of ${progress.total} files done`);
    const timer = setInterval(report, PROGRESS_NOTICE_MS);
    await this.indexes.build(index, sql, progress, execution.signal).finally(() => clearInterval(timer));
    if (progress.failed > 0) {
      const message = `index "${index.name}" leaves out ${progress.failed} of ${progress.total} files, which every query will read; ${progress.failure}`;
      execution.notice({ severity: 'WARNING', sqlState: '01000', message });
    }
    return progress;
  }

  private async drop({ names, ifExists }: DropIndex, execution: Execution): Promise<void> {
    for (const name of names.filter((each) => !this.indexes.byName.has(each))) {
      if (await this.isOnTable(name, execution.signal)) {
        throw new GatewayError('not-supported', 'file indexes and the indexes of tables need a DROP INDEX each');
      }
      if (!ifExists) this.find(name);
      say(execution, `index "${name}" does not exist, skipping`);
    }
    for (const index of new Set(names.flatMap((name) => this.indexes.byName.get(name) ?? []))) {
      await this.indexes.drop(index);
    }
  }

  private async show(name: string | undefined, signal: AbortSignal): Promise<(string | null)[][]> {
    await this.workspace.ready();
    const names = name === undefined ? [...this.indexes.byName.keys()].sort() : [name];
    const rows: (string | null)[][] = [];
    for (const index of names.map((each) => this.find(each))) {
      rows.push(await statusOf(index, this.indexes, this.names, signal));
    }
    return rows;
  }

  private find(name: string): Index {
    const index = this.indexes.byName.get(name);
    if (index === undefined) throw new GatewayError('no-such-object', `file index "${name}" does not exist`);
    return index;
  }

  private async isOnTable(name: string, signal: AbortSignal): Promise<boolean> {
    const found = await read(this.workspace.runner, signal, 'SELECT index_name FROM duckdb_indexes()');
    return found.getRows().some(([each]) => String(each).toLowerCase() === name);
  }
}
