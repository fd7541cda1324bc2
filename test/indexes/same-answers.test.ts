import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Reply } from '../support/reply.js';
import { useLake } from './lake.js';

const SEEDS = Number(process.env.SLUICE_TEST_SEEDS ?? 1);
const QUERIES_PER_SEED = 100;
const FILES = 6;
const ROWS_PER_FILE = 3;

const LONG = 'x'.repeat(100);
const MOMENTS = ['2024-01-01', '2024-01-01 00:00:00.000001', '2024-01-01 09:00', '1969-12-31 23:59:59', 'infinity'];
/** For each type, the values at which a conversion or an order could go wrong. */
const COLUMNS = {
  whole: { type: 'integer', oid: 23, values: ['0', '1', '2', '-1', '16777217', '2147483647', '-2147483648'] },
  big: { type: 'bigint', oid: 20, values: ['1', '2', '9007199254740992', '9007199254740993', '-9223372036854775807'] },
  exact: { type: 'decimal(9, 2)', oid: 1700, values: ['0', '0.1', '1', '1.25', '-1.25', '1.26', '2'] },
  single: { type: 'real', oid: 700, values: ['0', '0.1', '1', '16777216', 'NaN', '-Infinity'] },
  wide: { type: 'double', oid: 701, values: ['-0.0', '0.1', '1', '-1.25', '9007199254740992', 'NaN', 'Infinity'] },
  word: { type: 'varchar', oid: 25, values: ['', '1', '01', 'a', 'A', "a'", 'é', '\uffff', '😀', LONG, `${LONG}y`] },
  day: { type: 'date', oid: 1082, values: ['2024-01-01', '2024-01-02', '1969-12-31', 'infinity', '-infinity'] },
  moment: { type: 'timestamp', oid: 1114, values: MOMENTS },
  instant: { type: 'timestamptz', oid: 1184, values: MOMENTS },
  flag: { type: 'boolean', oid: 16, values: ['true', 'false'] },
  token: { type: 'uuid', oid: 2950, values: ['0', '7', '8', 'f'].map((digit) => digit.repeat(32)) },
} as const;
type Name = keyof typeof COLUMNS;
const NAMES = Object.keys(COLUMNS) as Name[];
const KINDS = ['bloom', 'minmax', 'bitmap'] as const;
const RELATED: readonly (readonly Name[])[] = [
  ['whole', 'big', 'exact', 'single', 'wide'],
  ['day', 'moment', 'instant'],
];
const BETWEEN_VALUES = ['1.255', '0.5', '1e0', '1.0', '-1.251', '9007199254740992.5', '1e30'];

/** SQL in which each ? stands for a parameter. */
interface Piece {
  readonly sql: string;
  readonly parameters: readonly { readonly value: string | null; readonly oid: number }[];
}

const text = (sql: string): Piece => ({ sql, parameters: [] });
const quoted = (value: string | null): string => (value === null ? 'NULL' : `'${value.replaceAll("'", "''")}'`);
const joined = (...parts: readonly (Piece | string)[]): Piece => {
  const pieces = parts.map((part) => (typeof part === 'string' ? text(part) : part));
  return { sql: pieces.map(({ sql }) => sql).join(' '), parameters: pieces.flatMap(({ parameters }) => parameters) };
};
const valueFor = (name: Name) => fc.option(fc.constantFrom<string>(...COLUMNS[name].values), { freq: 8 });

/** Mostly of the column's own type, often of a related one, and now and then of any. */
function operandFor(name: Name): fc.Arbitrary<Piece> {
  const related = RELATED.find((group) => group.includes(name)) ?? [name];
  const source = fc.oneof(
    { weight: 10, arbitrary: fc.constant(name) },
    { weight: 8, arbitrary: fc.constantFrom(...related) },
    { weight: 1, arbitrary: fc.constantFrom(...NAMES) },
  );
  const forms = source.chain((from) =>
    valueFor(from).chain((value) =>
      fc.constantFrom<Piece>(
        text(/^-?[\d.]{1,20}$/.test(value ?? '') && from !== 'word' ? `${value}` : quoted(value)),
        text(quoted(value)),
        text(`CAST(${quoted(value)} AS ${COLUMNS[from].type})`),
        { sql: '?', parameters: [{ value, oid: 0 }] },
        { sql: '?', parameters: [{ value, oid: COLUMNS[from].oid }] },
      ),
    ),
  );
  const odd = fc.constantFrom(...BETWEEN_VALUES).map(text);
  return related === RELATED[0] ? fc.oneof({ weight: 5, arbitrary: forms }, odd) : forms;
}

function comparisonOf(name: Name, column: string): fc.Arbitrary<Piece> {
  const operand = operandFor(name);
  const operator = fc.constantFrom('=', '=', '<', '<=', '>', '>=', '<>', 'IS NOT DISTINCT FROM');
  const not = fc.constantFrom('', '', '', 'NOT');
  const array = fc.array(valueFor(name), { maxLength: 3 }).map((values): Piece => {
    const value = `{${values.map((each) => (each === null ? 'NULL' : `"${each}"`))}}`;
    return { sql: '?', parameters: [{ value, oid: 0 }] };
  });
  const list = fc.tuple(operand, operand).map(([one, other]) => joined('[', one, ',', other, ']'));
  return fc.oneof(
    { weight: 4, arbitrary: fc.tuple(operator, operand).map((parts) => joined(column, ...parts)) },
    fc.tuple(operand, operator).map((parts) => joined(...parts, column)),
    fc.tuple(not, operand, operand).map(([no, one, other]) => joined(column, no, 'IN (', one, ',', other, ')')),
    fc.tuple(not, operand, operand).map(([no, low, high]) => joined(column, no, 'BETWEEN', low, 'AND', high)),
    fc.oneof(array, list).map((each) => joined(column, '= ANY(', each, ')')),
  );
}

function conditionOn(tables: readonly string[]): fc.Arbitrary<Piece> {
  const leaf = fc
    .tuple(fc.constantFrom(...NAMES), fc.constantFrom(...tables))
    .chain(([name, table]) =>
      fc.oneof(
        { weight: 12, arbitrary: comparisonOf(name, table + name) },
        fc.constant(text(`${table}${name} IS NULL`)),
      ),
    );
  const over = (inner: fc.Arbitrary<Piece>): fc.Arbitrary<Piece> =>
    fc.oneof(
      { weight: 3, arbitrary: leaf },
      inner.map((each) => joined('NOT (', each, ')')),
      { weight: 2, arbitrary: fc.tuple(inner, fc.constantFrom('AND', 'OR'), inner).map((p) => joined('(', ...p, ')')) },
    );
  return over(over(leaf));
}

const view = fc.constantFrom(...KINDS.map((kind) => `by_${kind}`));
const query = fc.oneof(
  {
    weight: 4,
    arbitrary: fc.tuple(view, conditionOn([''])).map(([from, where]) => joined(`SELECT id FROM ${from} WHERE`, where)),
  },
  fc
    .tuple(
      view,
      fc.constantFrom('', 'LEFT', 'RIGHT', 'FULL'),
      view,
      conditionOn(['a.', 'b.']),
      conditionOn(['a.', 'b.']),
    )
    .map(([left, side, right, on, where]) =>
      joined(`SELECT a.id, b.id FROM ${left} a ${side} JOIN ${right} b ON a.id + 1 = b.id AND`, on, 'WHERE', where),
    ),
);

const lake = useLake();

async function writeFile(file: number, seed: number): Promise<void> {
  const row = fc.tuple(
    ...NAMES.map((name) => valueFor(name).map((v) => `${quoted(v)}::${COLUMNS[name].type} AS ${name}`)),
  );
  const rows = fc.sample(row, { seed: 1000 * seed + file, numRuns: ROWS_PER_FILE, unbiased: true });
  const selects = rows.map((values, at) => `SELECT ${file * ROWS_PER_FILE + at} AS id, ${values}`);
  await lake.write(`${file}.parquet`, selects.join(' UNION ALL '));
}

/** The first seed creates the indexes, and the others update them. One file is newer than all of them. */
async function prepareFiles(seed: number): Promise<void> {
  for (let file = 0; file < FILES; file++) if (seed === 1 || file !== seed % FILES) await writeFile(file, seed);
  await Promise.all(
    KINDS.map(async (kind) => {
      const statements = NAMES.map((name) =>
        seed === 1
          ? `CREATE INDEX ${kind}_${name} USING ${kind} ON by_${kind} (${name})`
          : `UPDATE INDEX ${kind}_${name}`,
      );
      const create = `CREATE OR REPLACE VIEW by_${kind} AS FROM '${lake.files}/*.parquet'`;
      await lake.gateway.query(create);
      await lake.gateway.query(statements.join(';'));
    }),
  );
  await writeFile(seed % FILES, -seed);
}

const answerOf = (reply: Reply) => ({
  columns: reply.all('RowDescription'),
  rows: reply.rows.toSorted(),
  error: reply.code,
});

test.each(Array.from({ length: SEEDS }, (_, at) => at + 1))(
  'random queries have the same answers with indexes and without, for seed %i',
  async (seed) => {
    await prepareFiles(seed);
    const skipped = await lake.metric('file_index_files_skipped_total');
    const zone = ['UTC', 'Asia/Tokyo'][seed % 2];
    for (const client of [lake.on, lake.off]) await client.ok(`SET TimeZone = '${zone}'`);
    let answered = 0;
    const property = fc.asyncProperty(query, async ({ sql, parameters }) => {
      let count = 0;
      const numbered = sql.replaceAll('?', () => `$${++count}`);
      const [values, oids] = [parameters.map(({ value }) => value), parameters.map(({ oid }) => oid)];
      const [on, off] = await Promise.all([
        lake.on.extended(numbered, values, oids),
        lake.off.extended(numbered, values, oids),
      ]);
      // A value that cannot be converted fails a query only if its file is read.
      if (off.code?.startsWith('22')) return;
      if (off.code === undefined) answered++;
      expect(answerOf(on), `${on.errorText} / ${off.errorText}`).toEqual(answerOf(off));
    });
    await fc.assert(property, { seed, numRuns: QUERIES_PER_SEED, unbiased: true, endOnFailure: true });
    expect(answered).toBeGreaterThan(QUERIES_PER_SEED / 2);
    expect((await lake.metric('file_index_files_skipped_total')) - skipped).toBeGreaterThan(QUERIES_PER_SEED / 2);
  },
);
