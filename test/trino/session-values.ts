import type pg from 'pg';
import { onTestFinished } from 'vitest';
import type { Gateway } from '../support/gateway.js';
import type { TrinoCluster } from '../support/trino.js';

export type Values = Readonly<Record<string, string>>;

/** A connection, for the length of the test, that has set these session names. */
export async function connectWith(gateway: Gateway, values: Values): Promise<pg.Client> {
  const client = await gateway.connect({ database: 'tpch' });
  onTestFinished(() => client.end());
  for (const [name, value] of Object.entries(values)) await client.query(`SET SESSION ${name} = '${value}'`);
  return client;
}

/** Trino's id for the query with this text, once it has one. */
export async function queryIdOf(cluster: TrinoCluster, sql: string): Promise<string | undefined> {
  const queries = await cluster.ask<{ queryId: string; query: string }[]>('/v1/query');
  return queries.find(({ query }) => query === sql)?.queryId;
}

/** The session properties that the query with this text ran under. */
export async function sessionOf(cluster: TrinoCluster, sql: string): Promise<Values> {
  const path = `/v1/query/${await queryIdOf(cluster, sql)}`;
  return (await cluster.ask<{ session: { systemProperties: Values } }>(path)).session.systemProperties;
}
