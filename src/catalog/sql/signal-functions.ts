import { BOOLEAN, type DuckDBConnection, DuckDBScalarFunction, INTEGER } from '@duckdb/node-api';
import { SIGNAL_FUNCTIONS, type Signaller } from '../signals.js';

/** DuckDB keeps only the text of an error, so `onFailure` gets the error itself. */
export function registerSignalFunctions(
  connection: DuckDBConnection,
  send: Signaller,
  onFailure: (error: unknown) => void,
): void {
  for (const name of SIGNAL_FUNCTIONS) {
    const definition = DuckDBScalarFunction.create({
      name,
      parameterTypes: [INTEGER],
      returnType: BOOLEAN,
      volatile: true,
      mainFunction(info, input, output): void {
        try {
          const pids = input.getColumnVector(0);
          for (let row = 0; row < input.rowCount; row++) {
            output.setItem(row, send(name, pids.getItem(row) as number | null));
          }
          output.flush();
        } catch (error) {
          onFailure(error);
          info.setError(String(error));
        }
      },
    });
    connection.registerScalarFunction(definition);
    definition.destroySync();
  }
}
