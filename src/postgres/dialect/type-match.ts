export const INT8 = 20;
export const INT4 = 23;
export const NUMERIC = 1700;
export const INT2 = 21;
const TEXT = 25;
const BPCHAR = 1042;
const VARCHAR = 1043;
const UNKNOWN = 705;

/** The built-in types that a fixed plan may cast to, by the parser's name for them. */
export const BUILTIN_TYPES: ReadonlyMap<string, number> = new Map(
  Object.entries({
    bool: 16,
    bytea: 17,
    name: 19,
    int8: INT8,
    int2: INT2,
    int4: INT4,
    text: TEXT,
    oid: 26,
    json: 114,
    cidr: 650,
    float4: 700,
    float8: 701,
    money: 790,
    macaddr: 829,
    inet: 869,
    bpchar: BPCHAR,
    varchar: VARCHAR,
    date: 1082,
    time: 1083,
    timestamp: 1114,
    timestamptz: 1184,
    interval: 1186,
    timetz: 1266,
    bit: 1560,
    varbit: 1562,
    numeric: NUMERIC,
    regclass: 2205,
    uuid: 2950,
    jsonb: 3802,
  }),
);

const INTEGERS = [INT2, INT4, INT8];

/** For a key column's type, the other types that compare with it as its index does. */
const COMPARABLE: ReadonlyMap<number, readonly number[]> = new Map([
  [INT2, INTEGERS],
  [INT4, INTEGERS],
  [INT8, INTEGERS],
  [NUMERIC, INTEGERS],
  [TEXT, [VARCHAR]],
  [VARCHAR, [TEXT]],
  [BPCHAR, [VARCHAR]],
]);

export function isUndeclared(type: number): boolean {
  return type === 0 || type === UNKNOWN;
}

/** With any other type the server converts the column, which can match several rows and cannot use the index. */
export function comparableTypes(columnType: number): number[] {
  return [columnType, ...(COMPARABLE.get(columnType) ?? [])];
}
