import { afterAll } from 'vitest';
import { Planner } from '../../src/postgres/dialect/planner.js';
import { detailsOf } from '../../src/postgres/dialect/statement.js';
import { TextReader } from '../../src/postgres/dialect/text-reader.js';

export const UTF8 = { standardStrings: true, encoding: 'UTF8' };

export const reader = await TextReader.create();
afterAll(() => reader.close());

export const seeded = (numRuns: number) => ({ seed: 20_260_101, numRuns });

export async function read(sql: string | Buffer, rules = {}) {
  return reader.read(Buffer.from(sql), { ...UTF8, ...rules });
}

export async function statementOf(sql: string | Buffer, rules = {}) {
  return detailsOf((await read(sql, rules)).shape.statements[0]);
}

export function configOf(storage = {}) {
  return { storage: { coldTables: [], coldTablespaces: [], ...storage } };
}

/** The catalog as a node-postgres client sees it. */
export function scopeOf(client, key = 'scope') {
  const scope = {
    key,
    queries: 0,
    async query(text, values) {
      scope.queries++;
      const types = { getTypeParser: () => String };
      return (await client.query({ text, values, rowMode: 'array', types })).rows;
    },
  };
  return scope;
}

/** Its `warnings` tell a plan that the catalog made from one that was made without it. */
export function newPlanner(config = configOf(), kind = Planner) {
  const warnings = [];
  const log = { warn: ({ err }) => warnings.push(err.message) };
  const state = { config };
  return { planner: new kind(() => state.config, log), warnings, state };
}

export const namesOf = (tables) => tables.map(({ schema, name }) => (schema ? `${schema}.${name}` : name)).sort();
