// The query runs under the client's search path, so every name in it is qualified, operators included.
// It takes no lock on a user's table, which rules out pg_get_expr and its like: stored expressions are searched
// for the functions that they call instead.

export const IS = 'OPERATOR(pg_catalog.=)';
const IS_NOT = 'OPERATOR(pg_catalog.<>)';
/** Objects that initdb made have lower OIDs. */
const IS_USER_MADE = `OPERATOR(pg_catalog.>=) '16384'::pg_catalog.oid`;
const NO_ITEMS = `'[]'::pg_catalog.json`;

function list(item: string, rest: string): string {
  return `(SELECT COALESCE(pg_catalog.json_agg(${item}), ${NO_ITEMS}) ${rest})`;
}

function object(fields: Readonly<Record<string, string>>): string {
  return `pg_catalog.json_build_object(${Object.entries(fields)
    .map(([name, value]) => `'${name}', ${value}`)
    .join(', ')})`;
}

function schemaName(oid: string): string {
  return `(SELECT nspname FROM pg_catalog.pg_namespace WHERE oid ${IS} ${oid})`;
}

/** The OID of the schema that the wanted name gives. Unlike a cast, it does not fail on a schema closed to the user. */
const WANTED_SCHEMA = `(SELECT oid FROM pg_catalog.pg_namespace WHERE nspname ${IS} w.schema)`;

function storage(table: string): Record<string, string> {
  return {
    schema: schemaName(`${table}.relnamespace`),
    name: `${table}.relname`,
    kind: `${table}.relkind`,
    tablespace: `(SELECT spcname FROM pg_catalog.pg_tablespace WHERE oid ${IS} CASE
      WHEN ${table}.reltablespace ${IS_NOT} '0' THEN ${table}.reltablespace
      WHEN ${table}.relkind ${IS} ANY ('{r,m}') THEN
        (SELECT dattablespace FROM pg_catalog.pg_database WHERE datname ${IS} pg_catalog.current_database()) END)`,
    hasTriggers: `EXISTS (SELECT FROM pg_catalog.pg_trigger WHERE tgrelid ${IS} ${table}.oid
      AND tgenabled ${IS_NOT} 'D' AND (NOT tgisinternal OR tgfoid ${IS_USER_MADE}))`,
  };
}

function relatives(from: string, to: string): string {
  return `ARRAY(WITH RECURSIVE family(id) AS (
    SELECT ${to} FROM pg_catalog.pg_inherits WHERE ${from} ${IS} c.oid
    UNION SELECT ${to} FROM family JOIN pg_catalog.pg_inherits ON ${from} ${IS} family.id) SELECT id FROM family)`;
}

const COLUMNS = list(
  object({
    name: 'attname',
    type: 'atttypid::pg_catalog.int8',
    typeName: 'typname',
    baseType: `(CASE WHEN typtype ${IS} 'd' THEN typbasetype ELSE atttypid END)::pg_catalog.int8`,
    number: 'attnum',
    definition: 'pg_catalog.format_type(atttypid, atttypmod)',
    isNullable: 'NOT attnotnull',
    generation: `(SELECT adbin::pg_catalog.text FROM pg_catalog.pg_attrdef
      WHERE attgenerated ${IS_NOT} '' AND adrelid ${IS} attrelid AND adnum ${IS} attnum)`,
    isIdentity: `attidentity ${IS_NOT} ''`,
    isGenerated: `attgenerated ${IS_NOT} ''`,
    cascadesUpdate: `attnum ${IS} ANY (cascades.columns)`,
  }),
  `FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type t ON t.oid ${IS} atttypid
   WHERE attrelid ${IS} c.oid AND attnum OPERATOR(pg_catalog.>) 0 AND NOT attisdropped`,
);

/** A column comes out as null if the index compares it otherwise than `=` does. */
const KEYS = list(
  `ARRAY(SELECT (SELECT attname FROM pg_catalog.pg_attribute, pg_catalog.pg_opclass o
      WHERE attrelid ${IS} c.oid AND attnum ${IS} indkey[n] AND attcollation ${IS} indcollation[n]
        AND o.oid ${IS} indclass[n] AND opcdefault)
    FROM pg_catalog.unnest(ARRAY(SELECT pg_catalog.generate_series(0, indnkeyatts OPERATOR(pg_catalog.-) 1))) n)`,
  `FROM (SELECT * FROM pg_catalog.pg_index WHERE indrelid ${IS} c.oid
     AND indisunique AND indisvalid AND indimmediate AND indpred IS NULL AND indexprs IS NULL
     ORDER BY indisprimary DESC, indexrelid) AS keys`,
);

/** The names of the operators and functions in a check. One that a user made comes out as null. */
const CHECK_CALLS = `ARRAY(SELECT CASE WHEN found[2]::pg_catalog.oid ${IS_USER_MADE} THEN NULL
    WHEN found[1] ${IS} 'opno' THEN (SELECT oprname FROM pg_catalog.pg_operator WHERE oid ${IS} found[2]::pg_catalog.oid)
    ELSE (SELECT proname FROM pg_catalog.pg_proc WHERE oid ${IS} found[2]::pg_catalog.oid) END
  FROM pg_catalog.regexp_matches(conbin::pg_catalog.text, ':(opno|funcid) ([0-9]+)', 'g') AS found)`;

const CONSTRAINTS = list(
  'pg_catalog.row_to_json(each)',
  `FROM (SELECT conname AS name, conkey AS numbers, conbin::pg_catalog.text AS tree, ${CHECK_CALLS} AS calls,
       contype ${IS} 'c' AND convalidated AS "isValidCheck"
     FROM pg_catalog.pg_constraint WHERE conrelid ${IS} c.oid AND contype ${IS} ANY ('{c,f}')
   UNION ALL SELECT (SELECT relname FROM pg_catalog.pg_class WHERE oid ${IS} indexrelid),
       (indkey::pg_catalog.int2[])[0:indnkeyatts OPERATOR(pg_catalog.-) 1], pg_catalog.concat(indexprs, indpred), '{}', false
     FROM pg_catalog.pg_index WHERE indrelid ${IS} c.oid AND (indisunique OR indisexclusion)) AS each`,
);

const PARTS_OF_TABLE = {
  pg_attribute: 'attrelid',
  pg_constraint: 'conrelid',
  pg_index: 'indrelid',
  pg_trigger: 'tgrelid',
  pg_rewrite: 'ev_class',
  pg_inherits: 'inhparent',
};

/** Changes with the definition of the table `c`, since a change gives some row of the catalog a new transaction id. */
export const TABLE_VERSION = `pg_catalog.concat_ws(' ', c.oid, c.xmin,
  (SELECT pg_catalog.sum(made::pg_catalog.text::pg_catalog.int8) FROM (${Object.entries(PARTS_OF_TABLE)
    .map(([table, owner]) => `SELECT xmin FROM pg_catalog.${table} WHERE ${owner} ${IS} c.oid`)
    .join(' UNION ALL ')}) AS parts(made)))`.replace(/\s+/g, ' ');

const COLUMN_TYPES = `ANY (ARRAY(SELECT atttypid FROM pg_catalog.pg_attribute WHERE attrelid ${IS} c.oid))`;

/** What the definition of a view names, of the objects in one system table. */
function namedByView(table: string): string {
  return `ANY (ARRAY(
    SELECT refobjid FROM pg_catalog.pg_rewrite r JOIN pg_catalog.pg_depend ON objid ${IS} r.oid
    WHERE ev_class ${IS} c.oid AND classid ${IS} 'pg_catalog.pg_rewrite'::pg_catalog.regclass
      AND refclassid ${IS} 'pg_catalog.${table}'::pg_catalog.regclass))`;
}

const CALLS = list(
  object({ use: 'use', schema: schemaName('pronamespace'), name: 'proname' }),
  `FROM (SELECT DISTINCT use, pronamespace, proname FROM (
     SELECT use, pg_catalog.regexp_matches(tree::pg_catalog.text, ':(funcid|opfuncid|aggfnoid|winfnoid|tsmhandler) ([0-9]+)', 'g') AS found
     FROM (SELECT CASE WHEN attgenerated ${IS} '' THEN 'default' ELSE 'check' END, adbin
           FROM pg_catalog.pg_attrdef JOIN pg_catalog.pg_attribute ON attrelid ${IS} adrelid AND attnum ${IS} adnum
           WHERE adrelid ${IS} c.oid
       UNION ALL SELECT 'default', typdefaultbin FROM pg_catalog.pg_type WHERE oid ${IS} ${COLUMN_TYPES}
       UNION ALL SELECT 'check', conbin FROM pg_catalog.pg_constraint WHERE conrelid ${IS} c.oid
       UNION ALL SELECT 'check', conbin FROM pg_catalog.pg_constraint
           WHERE c.relhassubclass AND conislocal AND conrelid ${IS} ANY (${relatives('inhparent', 'inhrelid')})
       UNION ALL SELECT 'check', conbin FROM pg_catalog.pg_constraint WHERE contypid ${IS} ${COLUMN_TYPES}
       UNION ALL SELECT 'check', indexprs FROM pg_catalog.pg_index WHERE indrelid ${IS} c.oid
       UNION ALL SELECT 'check', indpred FROM pg_catalog.pg_index WHERE indrelid ${IS} c.oid
       UNION ALL SELECT 'policy', polqual FROM pg_catalog.pg_policy WHERE polrelid ${IS} c.oid AND c.relrowsecurity
       UNION ALL SELECT 'policy', polwithcheck FROM pg_catalog.pg_policy WHERE polrelid ${IS} c.oid AND c.relrowsecurity
       UNION ALL SELECT 'view', conbin FROM pg_catalog.pg_constraint
           WHERE c.relkind ${IS} 'v' AND contypid ${IS} ${namedByView('pg_type')}
       UNION ALL SELECT 'view', ev_action FROM pg_catalog.pg_rewrite
           WHERE ev_class ${IS} c.oid AND ev_type ${IS} '1' AND c.relkind ${IS} 'v') AS trees(use, tree)) AS matches
   JOIN pg_catalog.pg_proc p ON p.oid ${IS} found[2]::pg_catalog.oid
   WHERE found[1] ${IS} ANY ('{funcid,tsmhandler}') OR p.oid ${IS_USER_MADE}) AS calls`,
);

const UNDER_VIEW = list(
  object({ schema: schemaName('u.relnamespace'), name: 'u.relname' }),
  `FROM pg_catalog.pg_class u WHERE c.relkind ${IS} 'v' AND u.oid ${IS_NOT} c.oid AND u.relkind ${IS} ANY ('{r,p,v,m,f}')
     AND u.oid ${IS} ${namedByView('pg_class')}`,
);

const RELATION = `SELECT ${object({
  id: 'c.oid::pg_catalog.text',
  ...storage('c'),
  hasRowSecurity: 'c.relrowsecurity',
  hasRules: `EXISTS (SELECT FROM pg_catalog.pg_rewrite WHERE ev_class ${IS} c.oid AND ev_type ${IS_NOT} '1')`,
  cascadesDelete: 'cascades.deletes',
  columns: COLUMNS,
  keys: KEYS,
  constraints: CONSTRAINTS,
  version: TABLE_VERSION,
  mayLock: `pg_catalog.has_table_privilege(c.oid, 'UPDATE')`,
  calls: CALLS,
  underView: UNDER_VIEW,
  descendants: list(
    object(storage('d')),
    `FROM pg_catalog.pg_class d WHERE c.relhassubclass AND d.oid ${IS} ANY (${relatives('inhparent', 'inhrelid')})`,
  ),
  ancestors: list(
    object({ schema: schemaName('a.relnamespace'), name: 'a.relname' }),
    `FROM pg_catalog.pg_class a WHERE a.oid ${IS} ANY (${relatives('inhrelid', 'inhparent')})`,
  ),
})}
  FROM pg_catalog.pg_class c, LATERAL (
    SELECT COALESCE(pg_catalog.bool_or(confdeltype ${IS} ANY ('{c,n,d}')), false) AS deletes,
      COALESCE(pg_catalog.array_agg(referenced) FILTER (WHERE confupdtype ${IS} ANY ('{c,n,d}')), '{}') AS columns
    FROM pg_catalog.pg_constraint, pg_catalog.unnest(confkey) AS referenced
    WHERE c.relhastriggers AND confrelid ${IS} c.oid) AS cascades
  WHERE c.oid ${IS} CASE WHEN w.schema IS NULL THEN pg_catalog.to_regclass(pg_catalog.quote_ident(w.name))::pg_catalog.oid
    ELSE (SELECT oid FROM pg_catalog.pg_class WHERE relname ${IS} w.name AND relnamespace ${IS} ${WANTED_SCHEMA}) END`;

const IS_COMPILED = `prolang ${IS} ANY (ARRAY(SELECT oid FROM pg_catalog.pg_language WHERE lanname ${IS} ANY ('{c,internal}')))`;
const MAX_SOURCE_LENGTH = 100_000;

/** The body of a function that is written without quotes. Servers before version 14 have no such column. */
const STORED_BODY = `pg_catalog.json_extract_path_text(pg_catalog.row_to_json(p), 'prosqlbody')`;
/** Source text that calls each function `f`. */
const AS_CALLS = `pg_catalog.string_agg(pg_catalog.format('%I.%I()', ${schemaName('f.pronamespace')}, f.proname), ' ')`;
/** Such a body as text. Printing it locks the tables in it, and is done only to learn what it gives to `set_config`. */
const STORED_SOURCE = `(SELECT CASE
    WHEN pg_catalog.bool_or(f.proname ${IS} 'set_config') THEN pg_catalog.pg_get_functiondef(p.oid)
    ELSE ${AS_CALLS} END
  FROM pg_catalog.regexp_matches(${STORED_BODY}, ':(?:funcid|opfuncid|aggfnoid|winfnoid) ([0-9]+)', 'g') AS found
  JOIN pg_catalog.pg_proc f ON f.oid ${IS} found[1]::pg_catalog.oid)`;
const STORED_READS = `(SELECT
    pg_catalog.string_agg(pg_catalog.format(';SELECT FROM %I.%I', ${schemaName('r.relnamespace')}, r.relname), '')
  FROM pg_catalog.regexp_matches(${STORED_BODY}, ':relid ([0-9]+)', 'g') AS found
  JOIN pg_catalog.pg_class r ON r.oid ${IS} found[1]::pg_catalog.oid)`;
/** An aggregate always passes for immutable, whatever it is made of. */
const AGGREGATE_SOURCE = `(SELECT ${AS_CALLS} FROM pg_catalog.pg_aggregate JOIN pg_catalog.pg_proc f ON f.oid ${IS} ANY (
    ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn, aggmfinalfn]::pg_catalog.oid[])
  WHERE aggfnoid::pg_catalog.oid ${IS} p.oid)`;
const SOURCE = `CASE WHEN p.prokind ${IS} 'a' THEN ${AGGREGATE_SOURCE} WHEN ${IS_COMPILED} THEN NULL
  WHEN p.prosrc ${IS} '' THEN pg_catalog.concat(${STORED_SOURCE}, ${STORED_READS}) ELSE p.prosrc END`;

function userTypeNames(oids: string): string {
  return `ARRAY(SELECT typname FROM pg_catalog.pg_type t WHERE t.oid ${IS} ANY (${oids}) AND t.oid ${IS_USER_MADE})`;
}

const ROUTINES = list(
  object({
    isBuiltin: `NOT p.oid ${IS_USER_MADE}`,
    isCompiled: IS_COMPILED,
    isVolatile: `provolatile ${IS} 'v'`,
    source: `CASE WHEN p.oid ${IS_USER_MADE} THEN pg_catalog.left(${SOURCE}, ${MAX_SOURCE_LENGTH}) END`,
    types: userTypeNames('pg_catalog.array_append(p.proargtypes::pg_catalog.oid[], p.prorettype)'),
  }),
  `FROM pg_catalog.pg_proc p WHERE proname ${IS} w.name
     AND CASE WHEN w.schema IS NULL THEN pg_catalog.pg_function_is_visible(p.oid) ELSE pronamespace ${IS} ${WANTED_SCHEMA} END`,
);

/** An extension's compiled comparisons, such as those of citext, are as cheap as the server's own. */
const OPERATORS = list(
  object({
    operandTypes: 'ARRAY[oprleft::pg_catalog.int8, oprright::pg_catalog.int8]',
    routine: object({ schema: schemaName('pronamespace'), name: 'proname' }),
  }),
  `FROM pg_catalog.pg_operator o JOIN pg_catalog.pg_proc p ON p.oid ${IS} oprcode::pg_catalog.oid
   WHERE oprname ${IS} w.name AND o.oid ${IS_USER_MADE}
     AND CASE WHEN w.schema IS NULL THEN pg_catalog.pg_operator_is_visible(o.oid) ELSE oprnamespace ${IS} ${WANTED_SCHEMA} END
     AND NOT (${IS_COMPILED} AND provolatile ${IS_NOT} 'v'
       AND EXISTS (SELECT FROM pg_catalog.pg_amop WHERE amopopr ${IS} ANY (ARRAY[o.oid, oprnegate])))`,
);

/** A domain, its arrays, and the domains over those. */
const DOMAIN_FAMILY = `ARRAY(WITH RECURSIVE family(id) AS (SELECT contypid
  UNION SELECT objid FROM family JOIN pg_catalog.pg_depend ON refobjid ${IS} family.id
    WHERE classid ${IS} 'pg_catalog.pg_type'::pg_catalog.regclass AND refclassid ${IS} classid) SELECT id FROM family)`;

/** Few databases have any, so all of them are fetched at once. */
const HOOKS = list(
  object({ use: 'use', types: userTypeNames('types'), schema: schemaName('pronamespace'), name: 'proname' }),
  `FROM (SELECT 'cast', castfunc, ARRAY[castsource, casttarget] FROM pg_catalog.pg_cast WHERE oid ${IS_USER_MADE}
     UNION ALL SELECT 'domain', found[1]::pg_catalog.oid, ${DOMAIN_FAMILY} FROM pg_catalog.pg_constraint,
         pg_catalog.regexp_matches(conbin::pg_catalog.text, ':funcid ([0-9]+)', 'g') AS found
       WHERE contypid ${IS_USER_MADE}
     UNION ALL SELECT 'definition', evtfoid, '{}' FROM pg_catalog.pg_event_trigger WHERE evtenabled ${IS_NOT} 'D'
   ) AS hooks(use, routine, types) JOIN pg_catalog.pg_proc p ON p.oid ${IS} routine
   WHERE provolatile ${IS} 'v' OR (p.oid ${IS_USER_MADE} AND NOT ${IS_COMPILED})`,
);

/**
 * $1 is a JSON array of `{position, kind, schema, name}`. Each row has a position and the entry as JSON.
 * The condition always holds, but makes the planner expect one row, which keeps the cost under the JIT threshold.
 */
export const CATALOG_QUERY = `SELECT w.position, CASE
  WHEN w.kind ${IS} 'relation' THEN (${RELATION})
  WHEN w.kind ${IS} 'routine' THEN ${ROUTINES}
  WHEN w.kind ${IS} 'hooks' THEN ${HOOKS}
  ELSE ${OPERATORS} END
FROM pg_catalog.json_to_recordset($1::pg_catalog.json)
  AS w(position pg_catalog.int4, kind pg_catalog.text, schema pg_catalog.name, name pg_catalog.name)
WHERE (w.position OPERATOR(pg_catalog.*) 0) ${IS} 0`.replace(/\s+/g, ' ');
