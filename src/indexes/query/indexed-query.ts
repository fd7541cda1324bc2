import { columnNamer } from '../../engines/duckdb/column-names.js';
import type { Cursor } from '../../engines/duckdb/cursor.js';
import { placeholdersOf } from '../../engines/duckdb/parameters.js';
import { resultTypeChanged } from '../../engines/duckdb/values.js';
import type { Workspace } from '../../engines/duckdb/workspace.js';
import type { Argument, Execution, Prepared, Result, ValueType } from '../../engines/engine.js';
import type { Rewriter } from './rewriter.js';

/** Prepares the client's statement, or a text that stands for it, with the client's parameter types. */
export type PrepareText = (text: string, signal: AbortSignal) => Promise<Prepared>;

export interface Query {
  readonly statement: Cursor;
  readonly declared: readonly (ValueType | undefined)[];
  readonly workspace: Workspace;
  readonly prepare: PrepareText;
  /** Undefined while no index may act on it. */
  rewriter(): Rewriter | undefined;
}

/** A query whose files are chosen anew for each execution. */
export async function prepareIndexed(query: Query, signal: AbortSignal): Promise<Prepared> {
  const { statement, declared, workspace } = query;
  const first = await prepareEither(query, (await query.rewriter()?.toDescribe(signal)) ?? statement.text, signal);
  const described = first.prepared;
  const name = columnNamer(statement.tokens);

  async function executeRewritten(
    rewriter: Rewriter | undefined,
    values: readonly Argument[],
    execution: Execution,
  ): Promise<Result> {
    const bindings = {
      placeholders: placeholdersOf(statement.tokens),
      declared,
      described: described.parameters,
      values,
    };
    const rewrite = await rewriter?.toRun(bindings, workspace.settings.get('TimeZone'), execution);
    const text = rewrite?.text ?? statement.text;
    const chosen = text === first.text ? first : await prepareEither(query, text, execution.signal);
    try {
      if (!haveSameTypes(chosen.prepared, described)) throw resultTypeChanged();
      if (chosen.text === text) for (const shortcut of rewrite?.shortcuts ?? []) execution.shortcut?.(shortcut);
      return await chosen.prepared.execute(values, execution);
    } finally {
      if (chosen !== first) chosen.prepared.close();
    }
  }

  return {
    ...described,
    // The view's text has a say in how columns without an alias were named.
    columns:
      first.text === statement.text
        ? described.columns
        : described.columns?.map((column) => ({ ...column, name: name(column.name) })),
    execute(values, execution): Promise<Result> {
      const rewriter = query.rewriter();
      if (rewriter === undefined && first.text === statement.text) return described.execute(values, execution);
      return executeRewritten(rewriter, values, execution);
    },
  };
}

/** The client's own text has the last word on an error, unless that has aborted the client's transaction. */
async function prepareEither(
  { statement, workspace, prepare }: Query,
  text: string,
  signal: AbortSignal,
): Promise<{ text: string; prepared: Prepared }> {
  try {
    return { text, prepared: await prepare(text, signal) };
  } catch (error) {
    if (text === statement.text || workspace.block !== undefined || signal.aborted) throw error;
    await workspace.ready();
    return { text: statement.text, prepared: await prepare(statement.text, signal) };
  }
}

function haveSameTypes({ columns: one = [] }: Prepared, { columns: other = [] }: Prepared): boolean {
  const spell = ({ type }: { type: ValueType }): string => `${type.kind}${type.array ? '[]' : ''}`;
  return one.map(spell).join() === other.map(spell).join();
}
