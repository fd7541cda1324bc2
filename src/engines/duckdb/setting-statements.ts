import { quotedIdentifier } from '@duckdb/node-api';
import { SqlError } from '../../errors.js';
import type { Execution, Prepared } from '../engine.js';
import type { Cursor } from './cursor.js';
import { bare, constantOf } from './lexer.js';
import { localStatement } from './local-statement.js';
import { definitionOf, SETTINGS } from './setting-definitions.js';
import { transactionModes } from './transaction-control.js';
import type { Workspace } from './workspace.js';

/** Trino's sessions take these statements too. */
type SettingsHolder = Pick<Workspace, 'settings' | 'block' | 'set' | 'setReadOnly'>;

export function prepareSet(cursor: Cursor, workspace: SettingsHolder): Prepared {
  cursor.expect('set');
  if (cursor.accept('global')) throw new SqlError('42501', 'settings that all clients share cannot be changed');
  if (cursor.accept('session', 'characteristics', 'as', 'transaction')) {
    const readOnly = transactionModes(cursor);
    return localStatement('SET', async () => {
      if (readOnly !== undefined) await workspace.set('default_transaction_read_only', String(readOnly), false);
    });
  }
  const local = cursor.accept('local');
  if (!local) cursor.accept('session');
  if (cursor.accept('transaction')) {
    const readOnly = transactionModes(cursor);
    return localStatement('SET', async (execution) => {
      warnOutsideBlock(workspace, execution, 'SET TRANSACTION');
      if (readOnly !== undefined) workspace.setReadOnly(readOnly);
    });
  }
  const name = settingName(cursor);
  if (!cursor.accept('to')) cursor.accept('=');
  const reset = cursor.accept('default') || (name === 'timezone' && cursor.accept('local'));
  const isInterval = name === 'timezone' && cursor.accept('interval');
  const written = reset ? undefined : cursor.list(() => settingValue(cursor, name === 'search_path')).join(', ');
  // An interval counts east, as a bare number does.
  const value = isInterval ? written?.replace(/:00$/, '') : written;
  if (isInterval && cursor.accept('hour')) cursor.accept('to', 'minute');
  cursor.finish();
  return localStatement('SET', async (execution) => {
    if (local) warnOutsideBlock(workspace, execution, 'SET LOCAL');
    await workspace.set(name, value, local);
  });
}

export function prepareReset(cursor: Cursor, workspace: SettingsHolder): Prepared {
  cursor.expect('reset');
  const name = cursor.accept('all') ? undefined : settingName(cursor);
  cursor.finish();
  return localStatement('RESET', async () => {
    if (name === undefined) workspace.settings.resetAll();
    else await workspace.set(name, undefined, false);
  });
}

/** Undefined: it is one of DuckDB's own forms, such as SHOW TABLES. */
export function prepareShow(cursor: Cursor, { settings }: SettingsHolder): Prepared | undefined {
  cursor.expect('show');
  if (['tables', 'databases', 'schemas'].includes(cursor.peek())) return undefined;
  if (cursor.accept('all')) {
    const rows = async (): Promise<string[][]> => [...SETTINGS.values()].map(({ name }) => [name, settings.get(name)]);
    return cursor.done ? localStatement('SHOW', rows, ['name', 'setting']) : undefined;
  }
  const name = settingName(cursor);
  cursor.finish();
  settings.get(name);
  return localStatement('SHOW', async () => [[settings.get(name)]], [definitionOf(name)?.name ?? name]);
}

/** `SELECT set_config(name, value, local)`, with nothing else in the statement. Undefined for any other. */
export function prepareSetConfig(cursor: Cursor, workspace: SettingsHolder): Prepared | undefined {
  if (!cursor.accept('select', 'set_config', '(') && !cursor.accept('select', 'pg_catalog', '.', 'set_config', '(')) {
    return undefined;
  }
  const operands = cursor.list(() => cursor.next());
  const plain = operands.every(
    (token) => /^(string|parameter)$/.test(token.kind) || /^(true|false)$/.test(bare(token)),
  );
  if (!plain || operands.length !== 3 || !cursor.accept(')') || !cursor.done) {
    throw new SqlError('0A000', 'set_config must stand alone in its SELECT, with constants or parameters');
  }
  const count = Math.min(3, Math.max(...operands.map(({ kind, value }) => (kind === 'parameter' ? Number(value) : 0))));
  const statement = localStatement(
    'SELECT',
    async (_, values) => {
      const [name = '', value = '', local = ''] = operands.map((token) =>
        token.kind === 'parameter' ? String(values[Number(token.value) - 1] ?? '') : constantOf(cursor.text, token),
      );
      await workspace.set(name.toLowerCase(), value, /^(t|true|on|1)$/i.test(local));
      return [[workspace.settings.find(name) ?? value]];
    },
    ['set_config'],
  );
  return { ...statement, parameters: Array.from({ length: count }, () => ({ kind: 'text' })) };
}

function settingName(cursor: Cursor): string {
  if (cursor.accept('time', 'zone')) return 'timezone';
  if (cursor.accept('transaction', 'isolation', 'level')) return 'transaction_isolation';
  if (cursor.accept('session', 'authorization') || cursor.accept('authorization')) return 'session_authorization';
  if (cursor.accept('names')) return 'client_encoding';
  if (cursor.accept('schema')) return 'search_path';
  const parts = [cursor.name()];
  while (cursor.accept('.')) parts.push(cursor.name());
  return parts.join('.').toLowerCase();
}

function settingValue(cursor: Cursor, isSchema: boolean): string {
  const sign = cursor.accept('-') ? '-' : '';
  cursor.accept('+');
  if (cursor.tokens[cursor.at]?.kind === 'symbol' || cursor.tokens[cursor.at]?.kind === 'parameter') {
    throw cursor.unexpected();
  }
  const value = constantOf(cursor.text, cursor.next());
  return isSchema && !/^[a-z_][a-z\d_]*$/.test(value) ? quotedIdentifier(value) : sign + value;
}

function warnOutsideBlock(workspace: SettingsHolder, execution: Execution, command: string): void {
  if (workspace.block !== undefined) return;
  const message = `${command} can only be used in transaction blocks`;
  execution.notice({ severity: 'WARNING', sqlState: '25P01', message });
}
