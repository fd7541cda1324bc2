import { Residue, type TableName } from '../../statement/plan.js';
import { words } from './tokens.js';

/** Functions whose time is bounded by the size of their arguments, and that return one value. */
export const CHEAP_FUNCTIONS = words(`
  abs ceil ceiling div floor mod round sign sqrt trunc random
  ascii bit_length btrim char_length character_length chr concat concat_ws decode encode initcap left length lower
  ltrim md5 octet_length overlay position quote_ident quote_literal replace reverse right rtrim sha256 split_part
  starts_with strpos substr to_char to_hex to_number upper convert_from convert_to
  age clock_timestamp date_part date_trunc extract isfinite make_date make_interval make_time make_timestamp
  make_timestamptz now statement_timestamp timezone to_date to_timestamp transaction_timestamp
  array_append array_cat array_length array_position array_prepend array_remove array_to_string cardinality
  array_to_json json_array_length json_build_array json_build_object json_extract_path json_extract_path_text
  json_typeof jsonb_array_length jsonb_build_array jsonb_build_object jsonb_extract_path jsonb_extract_path_text
  jsonb_insert jsonb_set jsonb_strip_nulls jsonb_typeof row_to_json to_json to_jsonb
  gen_random_uuid uuidv4 uuidv7 uuid_generate_v1 uuid_generate_v1mc uuid_generate_v4 nextval
  current_database current_schema current_setting num_nonnulls num_nulls pg_typeof
  avg bool_and bool_or count max min sum
  bit bool bpchar date float4 float8 int2 int4 int8 interval money name numeric regclass text time timestamp
  timestamptz timetz uuid varbit varchar`);

/** More functions that neither read a table nor change the session, though they may take long. */
const PURE_FUNCTIONS = words(`
  generate_series generate_subscripts unnest pg_sleep repeat lpad rpad format substring translate power exp ln log
  regexp_replace regexp_match regexp_matches regexp_split_to_array regexp_split_to_table string_to_array like_escape
  array_agg string_agg json_agg jsonb_agg json_object_agg jsonb_object_agg stddev variance percentile_cont
  json_each jsonb_each json_array_elements jsonb_array_elements jsonb_array_elements_text
  row_number rank dense_rank ntile lag lead first_value last_value version pg_backend_pid`);

/** Regular expressions and powers are left out: a short argument can keep them busy for minutes. */
export const CHEAP_OPERATORS = words(
  '= <> < > <= >= + - * / % || & | # << >> && -> ->> #> #>> #- @> <@ ? ?| ?& ~~ ~~* !~~ !~~*',
);

export const COMPARISONS = words('= <> < > <= >=');

const INSPECTABLE_FUNCTIONS = words(`
  set_config pg_advisory_lock pg_advisory_lock_shared pg_try_advisory_lock pg_try_advisory_lock_shared
  pg_advisory_unlock pg_advisory_unlock_shared pg_advisory_unlock_all
  query_to_xml query_to_xml_and_xmlschema ts_stat ts_rewrite`);

/** A backup and a temporary replication slot last as long as their session, and DISCARD ALL ends neither. */
const PERMANENT_FUNCTIONS = words(`
  setseed dblink_connect dblink_connect_u pg_replication_origin_session_setup pg_backup_start pg_start_backup
  pg_create_physical_replication_slot pg_create_logical_replication_slot
  pg_copy_physical_replication_slot pg_copy_logical_replication_slot`);

export const SEQUENCE_READERS = words('currval lastval');
export const SEQUENCE_WRITERS = words('nextval setval');

/** Whether the name can mean something in `pg_catalog`. */
export function mayBeBuiltin({ schema }: TableName): boolean {
  return schema === undefined || schema === 'pg_catalog';
}

export function isKnownHarmless(routine: TableName): boolean {
  return mayBeBuiltin(routine) && (CHEAP_FUNCTIONS.has(routine.name) || PURE_FUNCTIONS.has(routine.name));
}

export function residueOfCall(name: string): Residue {
  if (PERMANENT_FUNCTIONS.has(name)) return Residue.Permanent;
  return INSPECTABLE_FUNCTIONS.has(name) ? Residue.Inspectable : Residue.None;
}
