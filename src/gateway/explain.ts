import type { Explanation } from '../catalog/sources.js';
import type { Config } from '../config/config.js';
import { GatewayError } from '../errors.js';
import type { TextReader } from '../postgres/dialect/text-reader.js';
import type { Client } from '../postgres/session/client.js';

/** What the gateway would make of a statement if this client sent it on its own. */
export async function explain(client: Client, sql: string, texts: TextReader, config: Config): Promise<Explanation> {
  const text = await texts.read(Buffer.from(sql), { ...client.rules, encoding: 'UTF8' });
  const [statement, second] = text.shape.statements;
  if (!statement || second) throw new GatewayError('bad-value', 'the text must hold exactly one statement');
  const { facts, fixed, lastingEffect } = await client.planOf(statement);
  return {
    facts,
    lastingEffect,
    fixedPlan: config.fixedPlan.enabled && (fixed?.accepts([]) ?? false),
    tags: text.tags,
  };
}
