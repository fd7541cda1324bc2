import type { Explanation } from '../catalog/sources.js';
import type { Config } from '../config/config.js';
import { GatewayError } from '../errors.js';
import type { RoutedClient } from '../routing/router.js';
import type { SqlText } from '../statement/shape.js';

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
  const { facts, fixed, row, lastingEffect } = await asker.client.planOf(statement);
  return {
    facts,
    row,
    lastingEffect,
    fixedPlan: config.fixedPlan.enabled && (fixed?.accepts([]) ?? false),
    tags: text.tags,
  };
}
