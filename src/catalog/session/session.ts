import { type Node, parse } from 'libpg-query';
import { bare, type Token, tokenize } from '../../engines/duckdb/lexer.js';
import type { EngineSession, Prepared, Statement, ValueType } from '../../engines/engine.js';
import { GatewayError, SqlError } from '../../errors.js';
import type { ClientActivity } from '../activity.js';
import { SIGNAL_FUNCTIONS } from '../signals.js';
import type { Sources } from '../sources.js';
import type { SystemSql } from '../sql/system-sql.js';
import { prepareCall, prepareSignal } from './calls.js';
import { prepareSessionCommand, prepareSet, prepareShow } from './settings.js';

const MAX_TEXT_LENGTH = 256 * 1024;
/** It bounds the parser's time and depth. A string is one token, however long. */
const MAX_COMMAND_TOKENS = 200;
const COMMANDS: ReadonlySet<string> = new Set(['call', 'set', 'reset', 'show']);
const REPORTED_SETTINGS: ReadonlyMap<string, string> = new Map([['TimeZone', 'UTC']]);

/** Answers one client's gateway statements, one at a time. Each applies at once: there are no transactions. */
export class CatalogSession implements EngineSession {
  constructor(
    private readonly sources: Sources,
    private readonly sql: SystemSql,
    private readonly client: ClientActivity,
  ) {}

  settings(): ReadonlyMap<string, string> {
    return REPORTED_SETTINGS;
  }

  async split(text: string): Promise<readonly Statement[]> {
    return [{ text }];
  }

  async prepare(text: string, types: readonly (ValueType | undefined)[], signal: AbortSignal): Promise<Prepared> {
    if (text.length > MAX_TEXT_LENGTH) throw tooLong(`${MAX_TEXT_LENGTH} characters`);
    const tokens = tokenize(text);
    const context = { sources: this.sources, client: this.client, types };
    const first = bare(tokens.find((token) => bare(token) !== ';'));
    if (COMMANDS.has(first)) {
      const prepared = prepareSessionCommand(tokens, context);
      if (prepared) return prepared;
      const node = await parseCommand(text, tokens);
      if ('CallStmt' in node) return prepareCall(node.CallStmt.funccall ?? {}, context);
      if ('VariableSetStmt' in node) return prepareSet(node.VariableSetStmt, context);
      if ('VariableShowStmt' in node) return prepareShow(node.VariableShowStmt, context);
    } else if (tokens.some((token) => SIGNAL_FUNCTIONS.some((name) => name === token.value))) {
      // What PostgreSQL's parser rejects may still be DuckDB's SQL.
      const node = await parseCommand(text, tokens).catch(() => undefined);
      const prepared = node && 'SelectStmt' in node && prepareSignal(node.SelectStmt, context);
      if (prepared) return prepared;
    }
    return this.sql.prepare({ client: this.client, text, tokens, types }, signal);
  }

  async begin(): Promise<void> {}

  async commit(): Promise<void> {}

  async rollback(): Promise<void> {}

  async close(): Promise<void> {}
}

async function parseCommand(text: string, tokens: readonly Token[]): Promise<Node> {
  if (tokens.length > MAX_COMMAND_TOKENS) throw tooLong(`${MAX_COMMAND_TOKENS} tokens`);
  const { stmts = [] } = await parse(text).catch((error: Error) => {
    throw new SqlError('42601', error.message);
  });
  const node = stmts[0]?.stmt;
  if (node && stmts.length === 1) return node;
  throw new GatewayError('not-supported', 'a statement that Sluice answers itself must be sent on its own');
}

function tooLong(limit: string): GatewayError {
  return new GatewayError('limit-exceeded', `a statement that Sluice answers itself is limited to ${limit}`);
}
