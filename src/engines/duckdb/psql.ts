// psql's \l and \d read catalogs that DuckDB lacks. Each of those queries is known by its opening words,
// and is answered from DuckDB's own catalog. So are one of pgbench's, and the one with which Sequelize logs in.

type Answer = (oid: string, text: string) => string;

const constraints = (oid: string, types: string): string =>
  `duckdb_constraints() WHERE table_oid = ${oid} AND constraint_type IN (${types})`;
const KEYS = "'PRIMARY KEY', 'UNIQUE'";

const databases: Answer = () => `
  SELECT current_database() AS "Name", current_user AS "Owner", 'UTF8' AS "Encoding", 'C' AS "Collate", 'C' AS "Ctype",
    NULL AS "ICU Locale", 'libc' AS "Locale Provider", NULL AS "Access privileges"`;

/** psql asks for foreign keys only where a table has triggers. */
const relation: Answer = (oid) => `
  SELECT (SELECT count(*) FROM ${constraints(oid, "'CHECK'")}), relkind, relkind = 'r', false, relkind = 'r',
    false, false, false, false, '', 0, '', relpersistence, 'd', NULL
  FROM pg_catalog.pg_class WHERE oid = ${oid}`;

const columns: Answer = (oid, text) => {
  const verbose = { attstorage: "'p'", attcompression: "''", attstattarget: 'NULL', col_description: 'comment' };
  const extras = Object.entries(verbose).flatMap(([asked, answer]) => (text.includes(asked) ? [`, ${answer}`] : []));
  return `
    SELECT column_name,
      CASE WHEN data_type LIKE 'ENUM%' THEN data_type ELSE
        regexp_replace(regexp_replace(regexp_replace(regexp_replace(regexp_replace(lower(data_type),
          '^varchar', 'text'), '^decimal', 'numeric'), '^double', 'double precision'), '^float', 'real'), '^blob', 'bytea')
      END,
      column_default, NOT is_nullable, NULL, '', '' ${extras.join('')}
    FROM duckdb_columns() WHERE table_oid = ${oid} ORDER BY column_index`;
};

/** psql 18 also reads whether a key is temporal. */
const indexes: Answer = (oid) => `
  SELECT name, is_primary, is_unique, false, true, ' USING art (' || keys || ')', definition, kind, false, false, false, 0,
    false
  FROM (
    SELECT constraint_name AS name, constraint_type = 'PRIMARY KEY' AS is_primary, true AS is_unique,
      array_to_string(constraint_column_names, ', ') AS keys, constraint_text AS definition,
      lower(constraint_type[1]) AS kind
    FROM ${constraints(oid, KEYS)}
    UNION ALL
    SELECT index_name, false, is_unique, trim(expressions::VARCHAR, '[]'), NULL, NULL
    FROM duckdb_indexes() WHERE table_oid = ${oid})
  ORDER BY is_primary DESC, name`;

const checks: Answer = (oid) =>
  `SELECT constraint_name, constraint_text FROM ${constraints(oid, "'CHECK'")} ORDER BY 1`;

const foreignKeys: Answer = (oid) =>
  `SELECT true AS sametable, constraint_name AS conname, constraint_text AS condef, table_name AS ontable
   FROM ${constraints(oid, "'FOREIGN KEY'")} ORDER BY 2`;

const referrers: Answer = (oid) => `
  SELECT constraint_name AS conname, c.table_name AS ontable, constraint_text AS condef
  FROM duckdb_constraints() c JOIN duckdb_tables() t ON t.table_name = c.referenced_table AND t.schema_oid = c.schema_oid
  WHERE t.table_oid = ${oid} ORDER BY 1`;

const viewText: Answer = (oid) =>
  `SELECT regexp_replace(sql, '^CREATE .*? AS ', ' ') FROM duckdb_views() WHERE view_oid = ${oid}`;

const kindOfTable: Answer = () => 'SELECT relkind FROM pg_catalog.pg_class WHERE relname = $1 LIMIT 1';

const nothing: Answer = () => 'SELECT NULL WHERE false';

/** Enums arrive as text and there are no ranges, which leaves the plain types. */
const types: Answer = () => `
  SELECT typname, typtype, oid, typarray, NULL AS rngtypname, NULL AS rngtypid, NULL AS rngtyparray
  FROM pg_catalog.pg_type WHERE typtype = 'b' AND oid IS NOT NULL`;

const ANSWERS: readonly (readonly [RegExp, Answer])[] = [
  [/^WITH ranges AS \( {2}SELECT pg_range\.rngtypid, pg_type\.typname AS rngtypname,/, types],
  [/^SELECT\s+d\.datname as "Name",\n/, databases],
  [/^SELECT relkind FROM pg_catalog\.pg_class WHERE oid=\$1::pg_catalog\.regclass$/, kindOfTable],
  [/^SELECT c\.relchecks, c\.relkind, c\.relhasindex, /, relation],
  [/^SELECT a\.attname,\n {2}pg_catalog\.format_type\(a\.atttypid, a\.atttypmod\),\n {2}\(SELECT /, columns],
  [/^SELECT c2\.relname, i\.indisprimary, i\.indisunique, i\.indisclustered, /, indexes],
  [/^SELECT r\.conname, pg_catalog\.pg_get_constraintdef\(r\.oid, true\)\n/, checks],
  [/^SELECT true as sametable, conname,\n/, foreignKeys],
  [/^SELECT conname, conrelid::pg_catalog\.regclass AS ontable,\n/, referrers],
  [/^SELECT pg_catalog\.pg_get_viewdef\('\d+'::pg_catalog\.oid, true\)$/, viewText],
  [/^SELECT (pol\.polname, pol\.polpermissive,|oid, stxrelid::pg_catalog\.regclass,|pubname\n)/, nothing],
  [/^SELECT c\.conname, a\.attname, c\.connoinherit,/, nothing],
  [/^SELECT (t\.tgname|r\.rulename), (pg_catalog\.pg_get_triggerdef|trim\(trailing)/, nothing],
  [
    /^SELECT c\.oid::pg_catalog\.regclass(\nFROM pg_catalog\.pg_class c, pg_catalog\.pg_inherits|, c\.relkind,)/,
    nothing,
  ],
];

/** Undefined: the text is none of these. */
export function psqlEquivalent(text: string): string | undefined {
  const answer = ANSWERS.find(([opening]) => opening.test(text))?.[1];
  return answer?.(/'(\d+)'/.exec(text)?.[1] ?? '0', text);
}
