import { quotedIdentifier } from '@duckdb/node-api';
import { GatewayError, SqlError } from '../../errors.js';
import type { Prepared } from '../engine.js';
import { type Command, commandOf } from './commands.js';
import { type Write, writesOf } from './conflicts/writes.js';
import type { Cursor } from './cursor.js';
import { fold } from './lexer.js';
import { localStatement } from './local-statement.js';
import { innerStatement } from './permissions.js';
import type { Workspace } from './workspace.js';

const MAX_STATEMENTS = 10_000;

interface Named {
  readonly command: Command;
  readonly writes: readonly Write[];
}

/** SQL's PREPARE, EXECUTE and DEALLOCATE, and DISCARD ALL. */
export class NamedStatements {
  /** By folded name: DuckDB would let `"A"` replace `a`. */
  private readonly commands = new Map<string, Named>();

  constructor(private readonly workspace: Workspace) {}

  prepare(cursor: Cursor): Prepared {
    const { tokens } = innerStatement(cursor);
    cursor.expect('prepare');
    const name = cursor.name();
    return localStatement('PREPARE', async ({ signal }) => {
      if (this.commands.has(fold(name))) throw new SqlError('42P05', `prepared statement "${name}" already exists`);
      if (this.commands.size >= MAX_STATEMENTS) {
        throw new GatewayError('limit-exceeded', `a session may PREPARE ${MAX_STATEMENTS} statements`);
      }
      await this.workspace.runner.run(cursor.text, signal);
      this.commands.set(fold(name), { command: commandOf(tokens), writes: writesOf(tokens) });
    });
  }

  /** What an EXECUTE runs. */
  commandOf(cursor: Cursor): Command {
    cursor.expect('execute');
    return this.find(cursor.name()).command;
  }

  writesOf(name: string): readonly Write[] {
    return this.commands.get(fold(name))?.writes ?? [];
  }

  deallocate(cursor: Cursor): Prepared {
    cursor.expect('deallocate');
    cursor.accept('prepare');
    const name = cursor.accept('all') ? undefined : cursor.name();
    cursor.finish();
    const statement = localStatement(name === undefined ? 'DEALLOCATE ALL' : 'DEALLOCATE', () =>
      this.drop(name === undefined ? [...this.commands.keys()] : [name]),
    );
    return { ...statement, deallocates: { name } };
  }

  discardAll(): Prepared {
    const { runner, settings } = this.workspace;
    const statement = localStatement('DISCARD ALL', async ({ signal }) => {
      if (this.workspace.block === 'explicit') {
        throw new SqlError('25001', 'DISCARD ALL cannot run inside a transaction block');
      }
      settings.resetAll();
      await this.workspace.ready();
      await this.drop([...this.commands.keys()]);
      const temporary = await runner.use(signal, (connection) =>
        connection.runAndReadAll(`
          SELECT 'VIEW', view_name, view_oid FROM duckdb_views() WHERE temporary AND NOT internal
          UNION ALL SELECT 'TABLE', table_name, table_oid FROM duckdb_tables() WHERE temporary
          UNION ALL SELECT 'SEQUENCE', sequence_name, sequence_oid FROM duckdb_sequences() WHERE temporary
          ORDER BY 3 DESC`),
      );
      for (const [kind, name] of temporary.getRows()) {
        await runner.run(`DROP ${kind} temp.main.${quotedIdentifier(String(name))} CASCADE`, signal);
      }
    });
    return { ...statement, deallocates: { name: undefined } };
  }

  private find(name: string): Named {
    const named = this.commands.get(fold(name));
    if (named === undefined) throw new SqlError('26000', `prepared statement "${name}" does not exist`);
    return named;
  }

  private async drop(names: readonly string[]): Promise<void> {
    for (const name of names) {
      this.find(name);
      await this.workspace.runner.run(`DEALLOCATE ${quotedIdentifier(name)}`);
      this.commands.delete(fold(name));
    }
  }
}
