import { Agent, type IncomingMessage, request } from 'node:http';
import { text } from 'node:stream/consumers';
import { EMBEDDED_LOGIN } from '../test/support/gateway.js';
import { findOrInstall } from '../test/support/programs.js';
import { CLUSTER_VARIABLE, startTrino, TRINO, type TrinoCluster, trinoCluster } from '../test/support/trino.js';
import type { Plan } from './compare.js';
import { ROWS, resultRace } from './result.js';

/** Stored, so that making the values is no part of either side's time. */
const TABLE = 'memory.default.bench_orders';
const SET_UP = `
  CREATE TABLE ${TABLE} AS SELECT
    i AS id, CAST(i % 50000 AS integer) AS customer, CAST(i % 99991 * 1.37 AS decimal(12, 2)) AS total, i / 7e0 AS weight,
    date_add('day', i % 2000, DATE '2020-01-01') AS due, date_add('second', i * 61, TIMESTAMP '2020-01-01 00:00:00.000') AS placed,
    ARRAY['open', 'paid', 'sent'][1 + i % 3] AS status, 'a note on order number ' || CAST(i AS varchar) AS note
  FROM (SELECT a * 1000 + b AS i FROM UNNEST(sequence(0, ${ROWS / 1000 - 1})) AS x (a), UNNEST(sequence(0, 999)) AS y (b))`;

const sql = (rows: number): string => new Array(rows / ROWS).fill(`SELECT * FROM ${TABLE}`).join(' UNION ALL ');

/** The peer does the least that a client of Trino can: it asks for each page uncompressed, and parses it. */
export async function trinoResult(plan: Plan): Promise<string> {
  findOrInstall(TRINO);
  const own = process.env[CLUSTER_VARIABLE] ? undefined : await startTrino({ 'trino.jvm-options': '' });
  const cluster = own?.cluster ?? trinoCluster();
  const agent = new Agent({ keepAlive: true });
  try {
    await cluster.run(`DROP TABLE IF EXISTS ${TABLE}`);
    await cluster.run(SET_UP);
    const flags = ['--backend', cluster.url(), '--set', `embedded.password=${EMBEDDED_LOGIN.password}`];
    const login = { ...EMBEDDED_LOGIN, database: 'tpch' };
    const race = { name: 'trino-result', peer: "Trino's HTTP API", target: 0.8, flags, login, sql };
    return await resultRace({ ...race, readDirectly: () => readDirectly(cluster, agent) }, plan);
  } finally {
    agent.destroy();
    await (own ? own.stop() : cluster.run(`DROP TABLE IF EXISTS ${TABLE}`));
  }
}

async function readDirectly({ host, port }: TrinoCluster, agent: Agent): Promise<number> {
  const headers = { 'x-trino-user': 'sluice', 'x-trino-client-capabilities': 'PARAMETRIC_DATETIME' };
  let rows = 0;
  for (let url: string | undefined = `http://${host}:${port}/v1/statement`, body = sql(ROWS); url; body = '') {
    const outgoing = request(url, { agent, headers, method: body ? 'POST' : 'GET' });
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      outgoing.on('response', resolve).on('error', reject).end(body);
    });
    const page: { nextUri?: string; data?: unknown[]; error?: { message: string } } = JSON.parse(await text(response));
    if (page.error) throw new Error(page.error.message);
    rows += page.data?.length ?? 0;
    url = page.nextUri;
  }
  return rows;
}
