import type { ScalarKind, ValueType } from '../../engines/engine.js';

interface PostgresType {
  readonly name: string;
  readonly oid: number;
  readonly arrayOid: number;
  /** Bytes in binary form, or -1 where that varies. */
  readonly size: number;
}

export const TYPES: Readonly<Record<ScalarKind, PostgresType>> = {
  boolean: { name: 'boolean', oid: 16, arrayOid: 1000, size: 1 },
  int16: { name: 'smallint', oid: 21, arrayOid: 1005, size: 2 },
  int32: { name: 'integer', oid: 23, arrayOid: 1007, size: 4 },
  int64: { name: 'bigint', oid: 20, arrayOid: 1016, size: 8 },
  float32: { name: 'real', oid: 700, arrayOid: 1021, size: 4 },
  float64: { name: 'double precision', oid: 701, arrayOid: 1022, size: 8 },
  decimal: { name: 'numeric', oid: 1700, arrayOid: 1231, size: -1 },
  text: { name: 'text', oid: 25, arrayOid: 1009, size: -1 },
  json: { name: 'json', oid: 114, arrayOid: 199, size: -1 },
  uuid: { name: 'uuid', oid: 2950, arrayOid: 2951, size: 16 },
  bits: { name: 'bit varying', oid: 1562, arrayOid: 1563, size: -1 },
  bytes: { name: 'bytea', oid: 17, arrayOid: 1001, size: -1 },
  date: { name: 'date', oid: 1082, arrayOid: 1182, size: 4 },
  time: { name: 'time', oid: 1083, arrayOid: 1183, size: 8 },
  timetz: { name: 'time with time zone', oid: 1266, arrayOid: 1270, size: 12 },
  timestamp: { name: 'timestamp', oid: 1114, arrayOid: 1115, size: 8 },
  timestamptz: { name: 'timestamp with time zone', oid: 1184, arrayOid: 1185, size: 8 },
  interval: { name: 'interval', oid: 1186, arrayOid: 1187, size: 16 },
};

export const JSONB_OID = 3802;
export const UNKNOWN_OID = 705;

/** Types that a client may declare and that no result has: name, bpchar, varchar, jsonb and bit. */
const ALIASES: readonly (readonly [ScalarKind, number, number])[] = [
  ['text', 19, 1003],
  ['text', 1042, 1014],
  ['text', 1043, 1015],
  ['json', JSONB_OID, 3807],
  ['bits', 1560, 1561],
];

const BY_OID: ReadonlyMap<number, ValueType> = new Map(
  [
    ...Object.entries(TYPES).map(([kind, type]) => [kind as ScalarKind, type.oid, type.arrayOid] as const),
    ...ALIASES,
  ].flatMap(([kind, oid, arrayOid]): [number, ValueType][] => [
    [oid, { kind }],
    [arrayOid, { kind, array: true }],
  ]),
);

export function typeOfOid(oid: number): ValueType | undefined {
  return BY_OID.get(oid);
}

export function oidOf(type: ValueType): number {
  return type.array ? TYPES[type.kind].arrayOid : TYPES[type.kind].oid;
}

export function modifierOf({ precision, scale = 0 }: ValueType): number {
  return precision === undefined ? -1 : ((precision << 16) | scale) + 4;
}
