import { type Argument, type Execution, type Prepared, type Result, type Row, resultOf } from '../../engines/engine.js';

/** A statement that the gateway answers from memory. */
export function answered(
  command: string,
  { parameters = [], columns }: Partial<Pick<Prepared, 'parameters' | 'columns'>>,
  answer: (values: readonly Argument[], execution: Execution) => Promise<readonly Row[]> | readonly Row[],
): Prepared {
  return {
    command,
    parameters,
    columns,
    async execute(values, execution): Promise<Result> {
      execution.signal.throwIfAborted();
      return resultOf(await answer(values, execution));
    },
    close: (): void => {},
  };
}
