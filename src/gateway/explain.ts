import type { Explanation } from '../catalog/sources.js';
import type { Config } from '../config/config.js';
import { GatewayError } from '../errors.js';
import type { RoutedClient } from '../routing/router.js';
import type { SqlText, StatementShape } from '../statement/shape.js';

export interface Asker {
  readonly client: RoutedClient;
  /** Reads a text as the session would, were it sent in UTF-8. */
  read(sql: string): SqlText | Promise<SqlText>;
}

/** What the gateway would make of a statement if this client sent it on its own. */
export async function explain(asker: Asker, sql: string, config: Config): Promise<Explanation> {
  const text = await asker.read(sql);
  const [statement, second] = text.shape.statements;
  if (!statement || second) throw new GatewayError('bad-value', 'the text must hold exactly one statement');
  const executed = executedBy(statement, asker.client);
  const { facts, fixed, row, lastingEffect } = await asker.client.planOf(executed ?? statement);
  return {
    facts,
    row,
    lastingEffect,
    fixedPlan: config.fixedPlan.enabled && !executed && (fixed?.accepts([]) ?? false),
    tags: text.tags,
  };
}

/** The prepared statement that the queues judge an EXECUTE by. CREATE TABLE AS EXECUTE is a write of its own. */
function executedBy(statement: StatementShape, client: RoutedClient): StatementShape | undefined {
  const outer = statement.action;
  const { action, governedAs } = outer.kind === 'explain' && outer.analyze ? outer.inner : statement;
  return action.kind === 'execute' && governedAs !== 'INSERT' ? client.preparedAs(action.name) : undefined;
}
