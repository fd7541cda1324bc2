import { quote } from './literals.js';

// psql's \l, \dn, \dt, \dv and \d read PostgreSQL's catalogs. Each of those queries is known by its opening words, and
// is answered from Trino's information_schema.

/** psql hands a table's OID back as a string, so it can hold the table's name. */
const OID = /'table:([\dA-F]*):([\dA-F]*)'/;
const KIND = "if(table_type = 'VIEW', 'v', 'r')";

/** psql's conditions on a column, which are regular expressions, for a column of Trino's. */
function matching(text: string, theirs: string, ours: string): string {
  const patterns = text.matchAll(new RegExp(`${theirs} OPERATOR\\(pg_catalog\\.~\\) (E?)('(?:[^']|'')*')`, 'g'));
  return [...patterns]
    .map(
      ([, escaped, literal = '']) =>
        ` AND regexp_like(${ours}, ${escaped ? literal.replaceAll('\\\\', '\\') : literal})`,
    )
    .join('');
}

function tablesAskedFor(text: string): string {
  const kinds = /c\.relkind IN \(([a-zA-Z',]*)\)/.exec(text)?.[1];
  return `FROM information_schema.tables WHERE ${kinds ? `${KIND} IN (${kinds})` : 'true'}
    ${text.includes('pg_table_is_visible') ? 'AND table_schema = current_schema' : ''}
    ${text.includes("<> 'information_schema'") ? "AND table_schema <> 'information_schema'" : ''}
    ${matching(text, 'nspname', 'table_schema')} ${matching(text, 'relname', 'table_name')}`;
}

function isTheTable(text: string): string {
  const [schema, name] = (OID.exec(text) ?? []).slice(1).map((hex) => quote(Buffer.from(hex, 'hex').toString()));
  return `table_schema = ${schema} AND table_name = ${name}`;
}

const catalogs = (text: string): string =>
  `SELECT catalog_name AS "Name", connector_name AS "Connector" FROM system.metadata.catalogs
   WHERE true ${matching(text, 'datname', 'catalog_name')} ORDER BY 1`;

const schemas = (text: string): string =>
  `SELECT schema_name AS "Name" FROM information_schema.schemata
   WHERE schema_name <> 'information_schema' ${matching(text, 'nspname', 'schema_name')} ORDER BY 1`;

const tables = (text: string): string =>
  `SELECT table_schema AS "Schema", table_name AS "Name", if(table_type = 'VIEW', 'view', 'table') AS "Type"
   ${tablesAskedFor(text)} ORDER BY 1, 2`;

const oids = (text: string): string =>
  `SELECT 'table:' || to_hex(to_utf8(table_schema)) || ':' || to_hex(to_utf8(table_name)), table_schema, table_name
   ${tablesAskedFor(text)} ORDER BY 2, 3`;

const relation = (text: string): string =>
  `SELECT 0, ${KIND}, false, false, false, false, false, false, false, '', 0, '', 'p', 'd', NULL
   FROM information_schema.tables WHERE ${isTheTable(text)}`;

function columns(text: string): string {
  const verbose = { attstorage: "'p'", attcompression: "''", attstattarget: 'NULL', col_description: 'comment' };
  const extras = Object.entries(verbose).map(([asked, answer]) => (text.includes(asked) ? `, ${answer}` : ''));
  return `SELECT column_name, data_type, column_default, is_nullable = 'NO', NULL, '', '' ${extras.join('')}
    FROM information_schema.columns WHERE ${isTheTable(text)} ORDER BY ordinal_position`;
}

const viewText = (text: string): string =>
  `SELECT view_definition FROM information_schema.views WHERE ${isTheTable(text)}`;

type Answers = readonly (readonly [RegExp, (text: string) => string])[];

const LISTS: Answers = [
  [/^SELECT\s+d\.datname as "Name",\n/, catalogs],
  [/^SELECT n\.nspname AS "Name",\n {2}pg_catalog\.pg_get_userbyid/, schemas],
  [
    /^SELECT n\.nspname as "Schema",\n {2}c\.relname as "Name",\n {2}CASE c\.relkind WHEN 'r' THEN 'table' WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'i'/,
    tables,
  ],
  [/^SELECT c\.oid,\n {2}n\.nspname,\n {2}c\.relname\nFROM pg_catalog\.pg_class c\n/, oids],
];

const DETAILS: Answers = [
  [/^SELECT c\.relchecks, c\.relkind, /, relation],
  [/^SELECT a\.attname,\n {2}pg_catalog\.format_type/, columns],
  [/^SELECT pg_catalog\.pg_get_viewdef\(/, viewText],
  // Policies, rules, publications and the like.
  [/^SELECT .*\bFROM pg_catalog\.pg_/s, (): string => 'SELECT NULL WHERE false'],
];

/** Undefined: the text is none of these. */
export function psqlEquivalent(text: string): string | undefined {
  if (!text.includes('pg_catalog.pg_')) return undefined;
  return (OID.test(text) ? DETAILS : LISTS).find(([opening]) => opening.test(text))?.[1](text);
}
