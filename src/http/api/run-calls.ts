import type { ClientActivity } from '../../catalog/activity.js';
import { callProcedure, findProcedure } from '../../catalog/procedures/call.js';
import type { Sources } from '../../catalog/sources.js';
import { GatewayError } from '../../errors.js';
import type { Caller } from './caller.js';
import type { Call, Changes } from './contract/index.js';
import { blaming } from './failures.js';

export interface Step extends Call {
  /** The part of the request that a failure is laid at. */
  readonly field: string;
}

/** Every change over HTTP is a procedure call, with the checks and the log entry that it has in SQL. */
export async function runCalls(
  sources: Sources,
  caller: Caller,
  options: { readonly warehouse?: string | undefined; readonly preview: boolean },
  steps: readonly Step[],
  client: ClientActivity = caller,
): Promise<Changes> {
  const warehouse = caller.warehouse(options.warehouse);
  const { warehouses } = sources.config();
  const calls: Changes['calls'] = [];
  for (const step of steps) {
    await blaming(step.field, async () => {
      const procedure = findProcedure(step.procedure);
      if (procedure.public) throw new GatewayError('bad-value', `${procedure.name} changes nothing: call it in SQL`);
      // Named wherever leaving it out could mean another, so that the text can be pasted into any session.
      const isAmbiguous = warehouses.size > 1 || step.arguments[0] === warehouse;
      const values = isAmbiguous && !procedure.exactArguments ? [warehouse, ...step.arguments] : step.arguments;
      const notices: string[] = [];
      const literals = values.map((value) => literal(value, warehouses.get(warehouse)?.backend.kind === 'mysql'));
      calls.push({ sql: `CALL ${procedure.name}(${literals.join(', ')})`, notices });
      if (options.preview) return;
      const notice = ({ message }: { message: string }): void => void notices.push(message);
      await callProcedure(procedure, values.map(String), {
        client,
        sources,
        execution: { signal: caller.signal, notice },
      });
    });
  }
  return { calls };
}

function literal(value: Call['arguments'][number], escapesBackslash: boolean): string {
  if (typeof value === 'number') return String(value);
  return `'${String(value).replace(escapesBackslash ? /['\\]/g : /'/g, '$&$&')}'`;
}
