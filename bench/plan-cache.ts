import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Postgres } from '../test/support/postgres.js';
import { scratch } from '../test/support/scratch.js';
import { alternate, type Plan, profileDirOf } from './compare.js';
import { APPLICATION } from './database.js';
import { pgbenchLoad } from './loads.js';
import type { Result } from './report.js';
import { startSluice } from './sides.js';

const CLIENTS = 8;
const ORDERS = 100_000;
const CUSTOMERS = 20_000;

const SHOP = `SET ROLE ${APPLICATION.user};
  CREATE TABLE countries (id int PRIMARY KEY, name text);
  CREATE TABLE customers (id int PRIMARY KEY, country_id int, login text UNIQUE);
  CREATE TABLE products (id int PRIMARY KEY, title text, price numeric(8, 2));
  CREATE TABLE orders (id int PRIMARY KEY, customer_id int, placed date);
  CREATE TABLE order_lines (order_id int, line int, product_id int, quantity int, PRIMARY KEY (order_id, line));
  INSERT INTO countries SELECT g, 'country ' || g FROM generate_series(1, 200) g;
  INSERT INTO customers SELECT g, 1 + g % 200, 'user' || g FROM generate_series(1, ${CUSTOMERS}) g;
  INSERT INTO products SELECT g, 'product ' || g, g % 500 + 0.99 FROM generate_series(1, 5000) g;
  INSERT INTO orders SELECT g, 1 + g * 7919 % ${CUSTOMERS}, date '2024-01-01' + g % 365 FROM generate_series(1, ${ORDERS}) g;
  INSERT INTO order_lines SELECT g, l, 1 + g * l * 31 % 5000, l FROM generate_series(1, ${ORDERS}) g, generate_series(1, 3) l;
  CREATE INDEX ON orders (customer_id);`;

const JOIN = `SELECT o.id, o.placed, c.login, n.name, p.title, l.quantity * p.price AS total
  FROM orders o JOIN customers c ON c.id = o.customer_id JOIN countries n ON n.id = c.country_id
  JOIN order_lines l ON l.order_id = o.id JOIN products p ON p.id = l.product_id`;

const BY_NUMBER = `\\set id random(1, ${ORDERS})\n${JOIN} WHERE o.id = :id ORDER BY l.line;`;
/** A lifted string needs its tables' guards, and a transaction a savepoint: the dearest case. */
const BY_STRING = `\\set id random(1, ${CUSTOMERS})\nBEGIN;\n${JOIN} WHERE c.login = 'user:id' ORDER BY o.id, l.line;\nEND;`;

const VARIANTS = [
  { name: 'plan-cache', script: BY_NUMBER, protocol: 'simple', statements: 1 },
  { name: 'plan-cache, parameters', script: BY_NUMBER, protocol: 'extended', statements: 1 },
  { name: 'plan-cache, a string in a transaction', script: BY_STRING, protocol: 'simple', statements: 3 },
] as const;

/** A join of five tables with a small result and a new value each time, with the plan cache on against off. */
export async function planCache(postgres: Postgres, plan: Plan): Promise<Result[]> {
  for (const sql of [SHOP, 'VACUUM ANALYZE']) await postgres.query(sql, undefined, { database: APPLICATION.database });
  const { dir, remove } = scratch();
  const file = join(dir, 'join.sql');
  const results: Result[] = [];
  try {
    for (const { name, script, protocol, statements } of VARIANTS) {
      writeFileSync(file, script);
      const load = pgbenchLoad(CLIENTS, [`--file=${file}`, `--protocol=${protocol}`], statements);
      const scenario = { name, load, peer: 'cache off', target: 1.5 };
      const sides = [
        await startSluice(postgres, profileDirOf(scenario, plan), ['hetu.executionplan.cache.enabled=true']),
        await startSluice(postgres),
      ] as const;
      const rounds = await alternate(scenario, plan, sides, (side, seconds) =>
        load.run(postgres, side.endpoint, seconds),
      );
      results.push({ scenario, rounds });
    }
    return results;
  } finally {
    await remove();
  }
}
