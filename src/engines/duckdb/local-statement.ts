import { type Argument, type Execution, type Prepared, type Result, type Row, resultOf } from '../engine.js';

/** A statement that is carried out here rather than by DuckDB. All its columns are text. */
export function localStatement(
  command: string,
  run: (execution: Execution, values: readonly Argument[]) => Promise<readonly Row[]> | Promise<void>,
  columns?: readonly string[],
): Prepared {
  return {
    command,
    parameters: [],
    columns: columns?.map((name) => ({ name, type: { kind: 'text' } })),
    execute: async (values, execution): Promise<Result> => resultOf((await run(execution, values)) ?? []),
    close: (): void => {},
  };
}
