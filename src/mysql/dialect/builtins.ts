import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';

/** Keywords and types that a bracket can follow without a call. */
export const NOT_FUNCTIONS = words(`
  all and any as between binary by call case char character check columns dec decimal default desc distinct distinctrow
  div do double else elseif except exists explain float for from group having high_priority if ignore in index int
  integer intersect interval into is join key lateral like limit match mod not numeric on or over partition real regexp
  return returning rlike row select set some sql_big_result sql_buffer_result sql_cache sql_calc_found_rows
  sql_no_cache sql_small_result straight_join then union update using value values varbinary varchar when where while
  with xor bigint smallint mediumint tinyint bit datetime nchar leading trailing both enum`);

/** They take no time, have no effect, and are built into every server. */
const CHEAP = words(`
  abs acos adddate addtime ascii asin atan atan2 avg bin bit_and bit_count bit_length bit_or bit_xor cast ceil ceiling
  char_length character_length charset coalesce collation concat concat_ws conv convert convert_tz cos cot count crc32
  curdate current_date current_time current_timestamp curtime database date date_add date_format date_sub datediff day
  dayname dayofmonth dayofweek dayofyear degrees elt exp extract field find_in_set floor format from_base64 from_days
  from_unixtime get_format greatest hex hour ifnull inet6_aton inet6_ntoa inet_aton inet_ntoa insert instr isnull
  json_array json_array_append json_array_insert json_contains json_contains_path json_depth json_extract json_insert
  json_keys json_length json_merge_patch json_merge_preserve json_object json_quote json_remove json_replace json_set
  json_type json_unquote json_valid json_value last_day lcase least left length ln localtime localtimestamp locate log
  log10 log2 lower ltrim makedate maketime max md5 microsecond mid min minute month monthname now nullif oct
  octet_length ord pi point position pow power quarter quote radians rand replace reverse right round rtrim schema
  sec_to_time second sha sha1 sha2 sign sin sqrt str_to_date strcmp subdate substr substring substring_index subtime sum
  sysdate tan time time_format time_to_sec timediff timestamp timestampadd timestampdiff to_base64 to_days to_seconds
  trim truncate ucase unhex unix_timestamp upper utc_date utc_time utc_timestamp uuid week weekday weekofyear year
  yearweek`);

/** These may take long. */
const HARMLESS = words(`
  aes_decrypt aes_encrypt benchmark coercibility compress cume_dist dense_rank export_set extractvalue first_value
  geometrycollection group_concat is_ipv4 is_ipv4_compat is_ipv4_mapped is_ipv6 json_arrayagg json_merge
  json_objectagg json_search lag last_value lead linestring lpad make_set multilinestring multipoint
  multipolygon name_const nth_value ntile percent_rank period_add period_diff polygon random_bytes rank regexp_instr
  regexp_replace regexp_substr repeat row_number rpad sleep soundex space std stddev stddev_pop stddev_samp uncompress
  uncompressed_length updatexml var_pop var_samp variance weight_string
  current_role current_user session_user system_user user version`);

/** Their answer depends on which server gives it. */
const OF_THE_SERVER = words('connection_id is_free_lock is_used_lock load_file master_pos_wait uuid_short');

/** They read or change what the session keeps. */
const OF_THE_SESSION = words('found_rows get_lock last_insert_id release_all_locks release_lock row_count');

/** Built into only some servers, so that a stored function can have the name on another. */
const CHEAP_ON_SOME = words('any_value bin_to_uuid is_uuid nvl nvl2 sys_guid uuid_to_bin uuid_v4 uuid_v7');
const HARMLESS_ON_SOME = words(`
  add_months astext aswkb aswkt chr crc32c decode decode_oracle des_decrypt des_encrypt encode encrypt format_bytes
  format_pico_time geomfromtext geomfromwkb grouping lengthb median natural_sort_key old_password password
  percentile_cont percentile_disc regexp_like sformat statement_digest statement_digest_text to_char x y`);
const HARMLESS_FAMILY = /^(?:st_|mbr|json_|column_|vec_)/;

/** Each call has an answer, or takes a time, of its own. */
export const VOLATILE = words(
  'benchmark des_encrypt encrypt rand random_bytes sleep sys_guid sysdate uuid uuid_v4 uuid_v7',
);

export const SEQUENCE_FUNCTIONS = words('nextval lastval setval');

export const ALWAYS_BUILT_IN: ReadonlySet<string> = new Set([
  ...CHEAP,
  ...HARMLESS,
  ...OF_THE_SERVER,
  ...OF_THE_SESSION,
]);

/** No stored function can be meant by it. */
export function isBuiltin({ schema, name }: TableName): boolean {
  return schema === undefined && ALWAYS_BUILT_IN.has(name);
}

/** It is harmless unless a stored function has its name. */
export function isBuiltinOnSome({ schema, name }: TableName): boolean {
  return schema === undefined && (CHEAP_ON_SOME.has(name) || HARMLESS_ON_SOME.has(name) || HARMLESS_FAMILY.test(name));
}

export function isCheap({ schema, name }: TableName): boolean {
  return schema === undefined && (CHEAP.has(name) || CHEAP_ON_SOME.has(name) || name === 'last_insert_id');
}

export function readsServer({ schema, name }: TableName): boolean {
  return schema === undefined && OF_THE_SERVER.has(name);
}

export function dependsOnSession({ schema, name }: TableName): boolean {
  return schema === undefined && OF_THE_SESSION.has(name);
}
