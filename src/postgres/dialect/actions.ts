import type { DefElem, Node, SelectStmt, TransactionStmt, VariableSetStmt } from 'libpg-query';
import type { Action } from '../../statement/shape.js';
import { mayBeBuiltin } from './builtins.js';
import { hasOnly, stringsOf, withoutCasts } from './nodes.js';
import { qualifiedName, words } from './tokens.js';

export const PLAIN: Action = { kind: 'plain' };

/** Settings that end with the transaction or cannot be read back, so that there is nothing to carry over. */
const UNCARRIED_SETTINGS = words('transaction_isolation transaction_read_only transaction_deferrable seed');
const SIGNALS = words('pg_cancel_backend pg_terminate_backend');

export function actionOf(node: Node): Action {
  if ('TransactionStmt' in node) return transactionAction(node.TransactionStmt);
  if ('VariableSetStmt' in node) return setAction(node.VariableSetStmt);
  if ('DiscardStmt' in node && node.DiscardStmt.target === 'DISCARD_ALL') return { kind: 'discard-all' };
  if ('DeallocateStmt' in node) return { kind: 'deallocate', name: node.DeallocateStmt.name };
  if ('ExecuteStmt' in node) return { kind: 'execute', name: node.ExecuteStmt.name ?? '' };
  if ('CreateTableAsStmt' in node) {
    const { query } = node.CreateTableAsStmt;
    return query !== undefined && 'ExecuteStmt' in query ? actionOf(query) : PLAIN;
  }
  if ('CopyStmt' in node && node.CopyStmt.is_from && node.CopyStmt.filename === undefined) return { kind: 'copy-in' };
  return ('SelectStmt' in node && signalAction(node.SelectStmt)) || PLAIN;
}

function optionsOf(nodes: readonly Node[] | undefined): DefElem[] {
  return (nodes ?? []).flatMap((node) => ('DefElem' in node ? [node.DefElem] : []));
}

function transactionAction({ kind, options, chain = false }: TransactionStmt): Action {
  switch (kind) {
    case 'TRANS_STMT_BEGIN':
    case 'TRANS_STMT_START':
      return { kind: 'begin', deferrable: !optionsOf(options).some(failsOnStandby) };
    case 'TRANS_STMT_COMMIT':
      return { kind: 'commit', chain };
    case 'TRANS_STMT_ROLLBACK':
      return { kind: 'rollback', chain };
    default:
      return { kind: 'other-transaction' };
  }
}

function failsOnStandby({ defname, arg }: DefElem): boolean {
  const value = arg !== undefined && 'A_Const' in arg ? arg.A_Const : {};
  return value.sval?.sval === 'serializable' || (defname === 'transaction_read_only' && !value.ival?.ival);
}

function setAction({ kind, name = '', args, is_local: isLocal }: VariableSetStmt): Action {
  if (kind === 'VAR_RESET_ALL') return { kind: 'reset-all' };
  if (isLocal || UNCARRIED_SETTINGS.has(name.toLowerCase())) return PLAIN;
  if (kind !== 'VAR_SET_MULTI') {
    return { kind: 'set', names: [name.toLowerCase()], toDefault: kind === 'VAR_RESET' || kind === 'VAR_SET_DEFAULT' };
  }
  if (name !== 'SESSION CHARACTERISTICS') return PLAIN;
  return {
    kind: 'set',
    names: [...new Set(optionsOf(args).map(({ defname }) => `default_${defname}`))],
    toDefault: false,
  };
}

function signalAction(select: SelectStmt): Action | undefined {
  const [target, second] = select.targetList ?? [];
  const call = target !== undefined && 'ResTarget' in target ? target.ResTarget.val : undefined;
  if (call === undefined || second !== undefined || !('FuncCall' in call)) return undefined;
  const routine = qualifiedName(stringsOf(call.FuncCall.funcname));
  if (!SIGNALS.has(routine.name) || !mayBeBuiltin(routine) || call.FuncCall.args?.length !== 1) return undefined;
  if (!hasOnly(select, 'targetList')) return undefined;
  const pid = withoutCasts(call.FuncCall.args[0]);
  const terminate = routine.name === 'pg_terminate_backend';
  if (pid !== undefined && 'ParamRef' in pid) return { kind: 'signal', parameter: pid.ParamRef.number, terminate };
  const isPid = pid !== undefined && 'A_Const' in pid && ((pid.A_Const.ival?.ival ?? 0) > 0 || pid.A_Const.sval);
  return isPid ? { kind: 'signal', parameter: undefined, terminate } : undefined;
}
