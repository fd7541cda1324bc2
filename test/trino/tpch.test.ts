import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { beforeAll, expect, test } from 'vitest';
import { locate } from '../support/programs.js';
import { runProgram } from '../support/run-program.js';
import { TRINO, trinoCluster, WORKERS } from '../support/trino.js';
import { useTrinoGateway } from './stage.js';

const stage = useTrinoGateway();
const PREFIXES = {
  customer: 'c',
  lineitem: 'l',
  nation: 'n',
  orders: 'o',
  part: 'p',
  partsupp: 'ps',
  region: 'r',
  supplier: 's',
};
const READ_QUERIES = `
import json, sys, zipfile
jar = zipfile.ZipFile(sys.argv[1])
print(json.dumps([jar.read('io/trino/tpch/queries/q%d.sql' % n).decode() for n in range(1, 23)]))`;

let queries: string[];

/** The tpch plug-in carries the 22 queries. They get their tables with decimals, whose sums do not depend on order. */
beforeAll(async () => {
  const plugin = join(locate(TRINO), '../opt/trino-server/plugin/tpch');
  const jar = join(plugin, readdirSync(plugin).find((name) => /^tpch-.*\.jar$/.test(name)) as string);
  const texts: string[] = JSON.parse(await runProgram('python3', ['-c', READ_QUERIES, jar]));
  const columns = (await trinoCluster().rows(
    "SELECT table_name, column_name, data_type FROM information_schema.columns WHERE table_schema = 'tiny'",
  )) as string[][];
  const tables = Object.entries(PREFIXES).map(([table, prefix]) => {
    const own = columns
      .filter(([name]) => name === table)
      .map(([, name, type]) => `${type === 'double' ? `CAST(${name} AS decimal(12, 2))` : name} AS ${prefix}_${name}`);
    return `${table} AS (SELECT ${own} FROM tiny.${table})`;
  });
  queries = texts.map((text) => {
    const [, name, view, rest = text] = /VIEW (\w+) AS(.*?);(.*)/s.exec(text) ?? [];
    return `WITH ${[...tables, ...(name ? [`${name} AS (${view})`] : [])]}\n${rest.replace(/;\s*$/, '')}`;
  });
});

test.each(Array.from({ length: 22 }, (_, index) => index + 1))("query %i gives Trino's own answer", async (number) => {
  const sql = queries[number - 1] as string;
  const [printed, rows] = await Promise.all([stage.psql('-t', '-c', sql), trinoCluster().rows(sql)]);
  expect(rows.length).toBeGreaterThan(0);
  expect(printed).toBe(rows.map((row) => `${row.join('|')}\n`).join(''));
});

test('both workers have a part in a query', async () => {
  await stage.psql('-c', queries[0] as string);
  const [last] = await stage.endpoint.query(
    "SELECT query_detail->>'trino_query_id' AS id FROM hologres.hg_query_log ORDER BY query_start DESC LIMIT 1",
  );
  const nodes = await trinoCluster().rows(`SELECT node_id FROM system.runtime.tasks WHERE query_id = '${last?.id}'`);
  expect(nodes.flat()).toEqual(expect.arrayContaining([...WORKERS]));
});
