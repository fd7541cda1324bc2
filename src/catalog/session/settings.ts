import type { VariableSetStmt, VariableShowStmt } from 'libpg-query';
import type { Prepared } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';
import type { ClientSettings } from '../client-settings.js';
import { cite } from '../text.js';
import { answered } from './answered.js';
import { literalOf } from './operands.js';

function settingName(written = 'all'): string {
  const name = written.toLowerCase();
  if (name.startsWith('hg_')) return name;
  throw new GatewayError('no-such-object', `Sluice has no setting ${cite(written)}`);
}

export function prepareSet(statement: VariableSetStmt, settings: ClientSettings): Prepared {
  const { kind, args = [], is_local: isLocal = false } = statement;
  const name = settingName(statement.name);
  const parts = args.map((node) => {
    if ('A_Const' in node) return literalOf(node.A_Const);
    throw new SqlError('42601', `SET ${name} takes a literal`);
  });
  return answered(kind === 'VAR_RESET' ? 'RESET' : 'SET', {}, (_values, execution) => {
    if (kind === 'VAR_SET_VALUE') {
      const message = settings.set(name, parts.join(', '), { keep: !isLocal });
      if (message) execution.notice({ severity: 'NOTICE', sqlState: '00000', message });
    } else if (kind !== 'VAR_SET_CURRENT') settings.reset(name, { keep: !isLocal });
    return [];
  });
}

export function prepareShow(statement: VariableShowStmt, settings: ClientSettings): Prepared {
  const name = settingName(statement.name);
  return answered('SHOW', { columns: [{ name, type: { kind: 'text' } }] }, () => [[settings.show(name)]]);
}
