import type { ClientActivity } from '../../catalog/activity.js';
import { callProcedure, findProcedure } from '../../catalog/procedures/call.js';
import type { Sources } from '../../catalog/sources.js';
import { GatewayError } from '../../errors.js';
import type { Caller } from './caller.js';
import type { Call, Changes } from './contract/index.js';
import { blaming } from './failures.js';

/** It looks its table up as its caller's statements would, so it alone needs a real session. */
export const SET_STRATEGY = 'sluice.set_counter_strategy';

export interface Step extends Call {
  /** The part of the request that a failure is laid at. */
  readonly field: string | ((error: Error) => string);
}

interface Options {
  readonly warehouse?: string | undefined;
  readonly database?: string | undefined;
  readonly preview: boolean;
}

/** Every change over HTTP is a procedure call, with the checks and the log entry that it has in SQL. */
export async function runCalls(
  sources: Sources,
  caller: Caller,
  options: Options,
  steps: readonly Step[],
): Promise<Changes> {
  const warehouse = caller.warehouse(options.warehouse);
  const calls: Changes['calls'] = [];
  for (const step of steps) {
    const needsSession = step.procedure === SET_STRATEGY && !options.preview;
    const connection = needsSession ? await caller.connect(options) : undefined;
    const run = (): Promise<Changes['calls'][number]> =>
      runCall(sources, connection?.session ?? caller, step, {
        warehouse,
        preview: options.preview,
        signal: caller.signal,
      });
    calls.push(await blaming(step.field, run).finally(connection?.driver.sayGoodbye));
  }
  return { calls };
}

async function runCall(
  sources: Sources,
  client: ClientActivity,
  call: Call,
  { warehouse, preview, signal }: { warehouse: string; preview: boolean; signal: AbortSignal },
): Promise<Changes['calls'][number]> {
  const { warehouses } = sources.config();
  const procedure = findProcedure(call.procedure);
  if (procedure.public) throw new GatewayError('bad-value', `${procedure.name} changes nothing: call it in SQL`);
  // Named wherever leaving it out could mean another, so that the text can be pasted into any session.
  const isAmbiguous = warehouses.size > 1 || call.arguments[0] === warehouse;
  const values = isAmbiguous && !procedure.exactArguments ? [warehouse, ...call.arguments] : call.arguments;
  const notices: string[] = [];
  const execution = { signal, notice: ({ message }: { message: string }): void => void notices.push(message) };
  if (!preview) await callProcedure(procedure, values.map(String), { client, sources, execution });
  const literals = values.map((value) => literal(value, warehouses.get(warehouse)?.backend.kind === 'mysql'));
  return { sql: `CALL ${procedure.name}(${literals.join(', ')})`, notices };
}

function literal(value: Call['arguments'][number], escapesBackslash: boolean): string {
  if (typeof value === 'number') return String(value);
  return `'${String(value).replace(escapesBackslash ? /['\\]/g : /'/g, '$&$&')}'`;
}
