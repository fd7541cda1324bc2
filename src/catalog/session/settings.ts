import type { VariableSetStmt, VariableShowStmt } from 'libpg-query';
import { SESSION_PROPERTIES } from '../../config/session-properties.js';
import { bare, type Token } from '../../engines/duckdb/lexer.js';
import type { Prepared } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';
import { cite } from '../text.js';
import { answered } from './answered.js';
import { type Asker, prepareShowSession, setEngineValue, showEngineValue } from './engine-settings.js';
import { literalOf } from './operands.js';

function settingName(written = 'all'): string {
  const name = written.toLowerCase();
  if (name.startsWith('hg_') || SESSION_PROPERTIES.has(name)) return name;
  throw new GatewayError('no-such-object', `Sluice has no setting ${cite(written)}`);
}

export function prepareSet(statement: VariableSetStmt, asker: Asker): Prepared {
  const { kind, args = [], is_local: isLocal = false } = statement;
  const { settings } = asker.client;
  const name = settingName(statement.name);
  const property = SESSION_PROPERTIES.get(name);
  const keep = !isLocal;
  const written = args
    .map((node) => {
      if ('A_Const' in node) return literalOf(node.A_Const);
      throw new SqlError('42601', `SET ${name} takes a literal`);
    })
    .join(', ');
  return answered(kind === 'VAR_RESET' ? 'RESET' : 'SET', {}, (_values, execution) => {
    if (kind === 'VAR_SET_VALUE') {
      const message = property ? setEngineValue(asker, property, written, keep) : settings.set(name, written, { keep });
      if (message) execution.notice({ severity: 'NOTICE', sqlState: '00000', message });
    } else if (kind !== 'VAR_SET_CURRENT') {
      if (property) settings.engine.set(property.name, undefined, keep);
      else settings.reset(name, { keep });
    }
    return [];
  });
}

export function prepareShow(statement: VariableShowStmt, asker: Asker): Prepared {
  const name = settingName(statement.name);
  const property = SESSION_PROPERTIES.get(name);
  return answered('SHOW', { columns: [{ name, type: { kind: 'text' } }] }, () => [
    [property ? showEngineValue(asker, property) : asker.client.settings.show(name)],
  ]);
}

/** Trino's `SHOW SESSION` and `RESET SESSION name`, which PostgreSQL's parser does not know. */
export function prepareSessionCommand(tokens: readonly Token[], asker: Asker): Prepared | undefined {
  const [verb, scope, ...rest] = tokens.filter((token) => bare(token) !== ';');
  if (bare(scope) !== 'session') return undefined;
  if (bare(verb) === 'show') return prepareShowSession(asker, rest);
  if (bare(verb) !== 'reset' || rest.length !== 1) return undefined;
  return prepareSet({ kind: 'VAR_RESET', name: (rest[0] as Token).value }, asker);
}
