import type { EngineValues } from '../config/engine-values.js';
import { commandOf, startsQuery } from '../engines/duckdb/commands.js';
import { Cursor } from '../engines/duckdb/cursor.js';
import { bare, type Token } from '../engines/duckdb/lexer.js';
import { innerStatement } from '../engines/duckdb/permissions.js';
import type { Workspace } from '../engines/duckdb/workspace.js';
import type { Prepared, Result, ValueType } from '../engines/engine.js';
import { indexCommandOf } from './commands.js';
import type { FileIndexes } from './file-indexes.js';
import { type PrepareText, prepareIndexed } from './query/indexed-query.js';
import { Rewriter } from './query/rewriter.js';
import { IndexStatements, nameTaken } from './statements.js';
import { ViewNames } from './view-names.js';

const DEFINES: ReadonlySet<string> = new Set(['create', 'drop', 'alter']);

/** Where one DuckDB session meets the file indexes. */
export class SessionIndexes {
  private readonly names: ViewNames;
  private readonly statements: IndexStatements;

  /** `values` are those of the statement in hand. */
  constructor(
    private readonly indexes: FileIndexes,
    private readonly workspace: Workspace,
    private readonly values: () => EngineValues = (): EngineValues => indexes.options.config().engine,
  ) {
    this.names = new ViewNames(workspace, indexes.version);
    this.statements = new IndexStatements(indexes, workspace, this.names);
  }

  /** Undefined for a statement that is not about a file index. */
  prepareOwn(text: string, tokens: readonly Token[]): Prepared | undefined {
    const mayBeOwn = bare(tokens[1]).startsWith('index') || bare(tokens[2]) === 'index';
    return mayBeOwn ? this.statements.prepare(indexCommandOf(new Cursor(text, tokens))) : undefined;
  }

  /** Lets the check of a query's files run beside its parsing and planning, which take about as long. */
  expect(statement: Cursor): void {
    const { indexes } = this;
    if (startsQuery(statement.peek()) && indexes.mayCover(statement.tokens) && this.isEnabled()) {
      indexes.startChecks(statement.tokens);
    }
  }

  /** For a statement of DuckDB's that has passed the permission checks. */
  prepare(
    statement: Cursor,
    declared: readonly (ValueType | undefined)[],
    signal: AbortSignal,
    prepare: PrepareText,
  ): Promise<Prepared> {
    const { indexes, workspace, names } = this;
    const inner = statement.peek() === 'explain' ? innerStatement(statement) : statement;
    if (DEFINES.has(inner.peek())) return prepare(statement.text, signal).then((ddl) => this.watched(ddl, statement));
    if (!indexes.isEnabled || !startsQuery(inner.peek()) || commandOf(inner.tokens).mayWrite) {
      return prepare(statement.text, signal);
    }
    let made: Rewriter | undefined;
    const rewriter = (): Rewriter | undefined => {
      if (!indexes.mayCover(inner.tokens) || !this.isEnabled()) return undefined;
      made ??= new Rewriter(statement, (inner.tokens[0] as Token).start, indexes, names);
      return made;
    };
    return prepareIndexed({ statement, declared, workspace, prepare, rewriter }, signal);
  }

  /** Whatever the session did to the catalog has now been committed or undone. */
  endTransaction(): void {
    this.indexes.version.leave(this);
  }

  private isEnabled(): boolean {
    return this.indexes.isEnabled && this.values()['hetu.heuristicindex.filter.enabled'] === true;
  }

  private watched(ddl: Prepared, { text, tokens }: Cursor): Prepared {
    const command = indexCommandOf(new Cursor(text, tokens));
    return {
      ...ddl,
      execute: async (values, execution): Promise<Result> => {
        // The name may have become a file index's since the statement was prepared.
        const own = this.statements.prepare(command);
        if (own !== undefined) return own.execute(values, execution);
        if (command?.verb === 'create-on-table' && this.indexes.byName.has(command.name)) throw nameTaken(command.name);
        this.indexes.version.enter(this);
        try {
          return await ddl.execute(values, execution);
        } finally {
          if (this.workspace.block === undefined) this.endTransaction();
        }
      },
    };
  }
}
