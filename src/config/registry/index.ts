import type { PropertyGroup } from '../property.js';
import { ACCESS } from './access.js';
import { BIG_QUERIES } from './big-queries.js';
import { CLUSTER } from './cluster.js';
import { ENGINE_SECTIONS } from './engine/index.js';
import { CLIENTS, PROCESS } from './gateway.js';
import { HOT_ROWS } from './hot-rows.js';
import { HTTP } from './http.js';
import { QUERY_LOG, STATEMENTS } from './statements.js';
import { TRINO_CLUSTER } from './trino-cluster.js';
import { EMBEDDED, POOLS, WAREHOUSES } from './warehouses.js';

/** The reference's headings, in order. A new property needs only an entry in one group, and a reader. */
export const SECTIONS = {
  Process: PROCESS,
  Warehouses: WAREHOUSES,
  Pools: POOLS,
  Clients: CLIENTS,
  'Logins and TLS': ACCESS,
  'Console and HTTP': HTTP,
  Statements: STATEMENTS,
  'Big queries': BIG_QUERIES,
  'Hot rows': HOT_ROWS,
  'Several gateways': CLUSTER,
  'Query log': QUERY_LOG,
  'Embedded DuckDB': EMBEDDED,
  'Trino cluster': TRINO_CLUSTER,
  ...ENGINE_SECTIONS,
} as const satisfies Record<string, PropertyGroup>;

type AllOf<Union> = (Union extends unknown ? (each: Union) => void : never) extends (all: infer All) => void
  ? All
  : never;

export type Registry = AllOf<(typeof SECTIONS)[keyof typeof SECTIONS]>;
export type PropertyName = keyof Registry;

export const PROPERTIES: PropertyGroup = Object.assign({}, ...Object.values(SECTIONS));
