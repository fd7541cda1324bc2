import fc from 'fast-check';

/** Values of each column of `mixed`, some of them wrong for it. */
const VALUES: Readonly<Record<string, readonly string[]>> = {
  i: ['1', '2', '3', '4', '5', '6', '0', '-1', '-2', '2147483648', '-2147483648', '1.5', "'2'", "'x'", 'NULL'],
  n: ['1.5', '2.50', '0.5', '3.0', '1e0', '-0.5', '2', "'1.5'", "'NaN'"],
  f: ['0.1', '0.2', '0.3', '0.4', '0.5', "'0.1'", '1'],
  s: ["'a1'", "'a2'", "'a3'", "'é'", "''", "'a1 '", "'it''s'", "E'a\\x31'", "'$1'", '1'],
  c: ["'a1'", "'a2 '", "'a3'", "'a4'", "'a1     '", "'a1'::text"],
  d: ["'2020-01-02'", "'2020-01-03'", "'2020-01-04 12:00'", "'2020-01-05'", "'2020-13-01'", "'today'", "'epoch'"],
  t: ["date '2020-01-02'", "date '2020-01-03'", "date '2020-01-04'", "date '2020-01-05'", "date 'x'"],
};

export const MIXED = `
  CREATE TABLE mixed (id int, i int, n numeric(4, 1), f float4, s varchar(4), c char(4), d date, t timestamptz);
  INSERT INTO mixed SELECT g, NULLIF(g % 7, 6), NULLIF(g % 5, 4) / 2.0, NULLIF(g % 6, 5) / 10.0, 'a' || NULLIF(g % 4, 0),
    'a' || NULLIF(g % 5, 0), date '2020-01-01' + NULLIF(g % 6, 3), date '2020-01-01' + NULLIF(g % 5, 2)
  FROM generate_series(1, 40) g;`;

/** `#column` stands for a value of that column. */
const comparison = fc
  .tuple(
    fc.constantFrom(...Object.keys(VALUES)),
    fc.constantFrom(
      ...['@ = #', '@=#', '# < @', '@ <> #', '@ >= (#)', '@ IN (#, #)', '@ NOT IN (#, #)', '@ BETWEEN # AND #'],
      ...['@ IS NULL', 'COALESCE(@, #) > #', '@ IS DISTINCT FROM #', 'id IN (SELECT id FROM mixed WHERE @ <= #)'],
    ),
  )
  .map(([column, form]) => form.replaceAll('@', column).replaceAll('#', `#${column}`));

const { condition } = fc.letrec<{ condition: string }>((tie) => ({
  condition: fc.oneof(
    { maxDepth: 2 },
    comparison,
    tie('condition').map((inner) => `NOT (${inner})`),
    fc.tuple(tie('condition'), fc.constantFrom('AND', 'OR'), tie('condition')).map((parts) => `(${parts.join(' ')})`),
  ),
}));

export const template = fc
  .tuple(
    fc.constantFrom(
      'SELECT * FROM mixed WHERE % ORDER BY 1',
      "SELECT i + 1, 'x', count(*) FROM mixed /* é */ WHERE % GROUP BY i + 1 ORDER BY 1 LIMIT 4;",
      'WITH m AS (SELECT * FROM mixed WHERE %) SELECT m.*, name FROM m LEFT JOIN items ON stock > #i AND m.i = items.id ORDER BY 1',
      'SELECT id, n FROM mixed WHERE % UNION SELECT id, 1.50 FROM items WHERE id < #i ORDER BY 1, 2',
      'WITH u AS (UPDATE mixed SET id = id + 100 WHERE % RETURNING id) SELECT * FROM u ORDER BY 1',
      'UPDATE mixed SET id = id + 100 WHERE %',
    ),
    condition,
  )
  .map(([statement, where]) => statement.replace('%', where));

/** Most choices are among a column's first values, which are of one kind, so that the statement keeps its shape. */
export function fill(sql: string, choose: (below: number) => number, wrap = (value: string): string => value): string {
  return sql.replace(/#(\w)/g, (_, column: string) => {
    const values = VALUES[column] as readonly string[];
    return wrap(values[choose(choose(12) === 0 ? values.length : 4)] as string);
  });
}

export const CHANGES = [
  'ALTER TABLE mixed ADD COLUMN IF NOT EXISTS extra int DEFAULT 7',
  'ALTER TABLE mixed DROP COLUMN IF EXISTS extra',
  'ALTER TABLE mixed ALTER i TYPE numeric',
  'ALTER TABLE mixed ALTER i TYPE int',
  'ALTER TABLE mixed ALTER f TYPE float8',
  'ALTER TABLE mixed ALTER f TYPE float4',
  "ALTER TABLE mixed ALTER d TYPE timestamp USING d + interval '12h'",
  'ALTER TABLE mixed ALTER d TYPE date',
  'ALTER TABLE mixed ALTER s TYPE char(4)',
  'ALTER TABLE mixed ALTER c TYPE text',
  'CREATE INDEX ON mixed (i) WHERE i > 2',
];
