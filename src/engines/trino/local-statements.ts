import { SqlError } from '../../errors.js';
import { Cursor } from '../duckdb/cursor.js';
import { isName, type Token } from '../duckdb/lexer.js';
import { localStatement } from '../duckdb/local-statement.js';
import { prepareReset, prepareSet, prepareSetConfig, prepareShow } from '../duckdb/setting-statements.js';
import type { Prepared } from '../engine.js';
import { isDriverSetting } from './settings.js';
import type { TrinoState } from './state.js';
import { modesOf } from './statement-text.js';
import type { TrinoTransaction } from './transaction.js';

const SETTING_FORMS = /^(time zone|names|schema|transaction isolation)\b/;

/** What PostgreSQL's drivers send to manage their session. Undefined: it is for Trino. */
export function prepareLocally(
  text: string,
  tokens: readonly Token[],
  state: TrinoState,
  transaction: TrinoTransaction,
): Prepared | undefined {
  const cursor = new Cursor(text, tokens);
  const verb = cursor.peek();
  if (verb === 'select') return prepareSetConfig(cursor, transaction);
  if (cursor.accept('deallocate')) return prepareDeallocate(cursor, state);
  if (tokens.length === 2 && (cursor.accept('discard', 'all') || cursor.accept('reset', 'all'))) {
    const statement = localStatement(verb === 'reset' ? 'RESET' : 'DISCARD ALL', async () => {
      transaction.settings.resetAll();
      state.reset();
      if (verb === 'discard') state.prepared.clear();
    });
    return verb === 'reset' ? statement : { ...statement, deallocates: { name: undefined } };
  }
  const isDefault = cursor.accept('set', 'session', 'characteristics', 'as', 'transaction');
  if (isDefault || cursor.accept('set', 'transaction')) {
    const modes = modesOf(cursor);
    return localStatement('SET', () => transaction.setModes(modes, isDefault));
  }
  const at = verb === 'set' && /^(session|local)$/.test(cursor.peek(1)) ? 2 : 1;
  const isSetting = isName(tokens[at]) && isDriverSetting(tokens[at].value) && cursor.peek(at + 1) !== '.';
  if (!isSetting && !SETTING_FORMS.test(`${cursor.peek(at)} ${cursor.peek(at + 1)}`)) return undefined;
  if (verb === 'set') return prepareSet(cursor, transaction);
  if (verb === 'reset') return prepareReset(cursor, transaction);
  return verb === 'show' ? prepareShow(cursor, transaction) : undefined;
}

function prepareDeallocate(cursor: Cursor, { prepared }: TrinoState): Prepared {
  cursor.accept('prepare');
  const name = cursor.accept('all') ? undefined : cursor.name();
  cursor.finish();
  const statement = localStatement(name === undefined ? 'DEALLOCATE ALL' : 'DEALLOCATE', async () => {
    if (name === undefined) prepared.clear();
    else if (!prepared.delete(name)) throw new SqlError('26000', `prepared statement "${name}" does not exist`);
  });
  return { ...statement, deallocates: { name } };
}
