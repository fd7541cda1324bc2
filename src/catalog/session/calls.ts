import type { FuncCall, SelectStmt } from 'libpg-query';
import type { Prepared, ValueType } from '../../engines/engine.js';
import { GatewayError } from '../../errors.js';
import type { ClientActivity } from '../activity.js';
import { callProcedure, findProcedure } from '../procedures/call.js';
import { readInteger } from '../procedures/values.js';
import { SIGNAL_FUNCTIONS, signaller } from '../signals.js';
import type { Sources } from '../sources.js';
import { answered } from './answered.js';
import { dottedName, readOperands } from './operands.js';

export interface CallContext {
  readonly sources: Sources;
  readonly client: ClientActivity;
  readonly types: readonly (ValueType | undefined)[];
}

function nameOf(call: FuncCall): string {
  return dottedName(call.funcname).replace(/^(pg_catalog|public|hologres)\./, '');
}

export function prepareCall(call: FuncCall, { sources, client, types }: CallContext): Prepared {
  const procedure = findProcedure(nameOf(call));
  const operands = readOperands(call, types, 'text');
  if (!operands) {
    throw new GatewayError('bad-value', `${procedure.name} takes only literals and parameters, in order and unnamed`);
  }
  return answered('CALL', { parameters: operands.parameters, columns: procedure.columns }, (values, execution) =>
    callProcedure(procedure, operands.bind(values), { client, sources, execution }),
  );
}

/**
 * For a SELECT of nothing but one signal function. It bypasses DuckDB, because it must get through when runaway
 * queries on the system tables are what needs cancelling.
 */
export function prepareSignal(select: SelectStmt, { sources, client, types }: CallContext): Prepared | undefined {
  const { targetList: [target, ...more] = [], limitOption: _limitOption, op: _op, ...clauses } = select;
  if (!target || !('ResTarget' in target) || more.length > 0 || Object.keys(clauses).length > 0) return undefined;
  const { val, name: alias } = target.ResTarget;
  if (!val || !('FuncCall' in val) || val.FuncCall.args?.length !== 1) return undefined;
  const name = SIGNAL_FUNCTIONS.find((each) => each === nameOf(val.FuncCall));
  const operands = readOperands(val.FuncCall, types, 'int32');
  if (!name || !operands) return undefined;
  const columns = [{ name: alias ?? name, type: { kind: 'boolean' } } as const];
  return answered('SELECT', { parameters: operands.parameters, columns }, async (values, execution) => {
    const [text = null] = operands.bind(values);
    const pid = text === null ? null : readInteger('pid', text, -(2 ** 31), 2 ** 31 - 1);
    return [[pid === null ? null : (await signaller(sources, client, execution, pid))(name, pid)]];
  });
}
