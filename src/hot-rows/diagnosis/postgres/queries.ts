import { quoted } from '../../../postgres/dialect/quoted.js';
import { MAX_QUERY_LENGTH } from '../server-locks.js';

export const SUMMARY_SQL = `
  SELECT EXISTS (SELECT FROM pg_locks WHERE NOT granted), (SELECT sum(deadlocks) FROM pg_stat_database)`;

const since = (time: string): string => `extract(epoch FROM clock_timestamp() - ${time}) * 1000`;

/**
 * The locks that somebody waits for, and those that show where a waiter for a transaction is: the row that it is first
 * in line for, and the tables that it writes. A prepared transaction has no pid, and goes by its transaction's id.
 * `waitstart` came with PostgreSQL 14.
 */
export const LOCKS_SQL = `
  WITH locks AS (
    SELECT l.*,
      ROW(locktype, database, relation, page, tuple, virtualxid, transactionid, classid, objid, objsubid)::text AS tag,
      CASE WHEN NOT granted THEN (to_jsonb(l) ->> 'waitstart')::timestamptz END AS since
    FROM pg_locks l WHERE mode <> 'SIReadLock'
  ), prepared AS (
    SELECT virtualtransaction, 'prepared ' || transaction AS id
    FROM locks JOIN pg_prepared_xacts ON transactionid = transaction WHERE pid IS NULL
  )
  SELECT coalesce(pid::text, prepared.id, virtualtransaction), tag, mode, granted, locktype, datname, relation,
    '(' || page || ',' || tuple || ')', ${since('since')}
  FROM locks LEFT JOIN prepared USING (virtualtransaction) LEFT JOIN pg_database d ON d.oid = database
  WHERE tag IN (SELECT tag FROM locks WHERE NOT granted)
    OR pid IN (SELECT pid FROM locks WHERE NOT granted AND locktype = 'transactionid')
      AND (locktype = 'tuple' OR locktype = 'relation' AND mode IN ('RowShareLock', 'RowExclusiveLock'))`;

/** A text from a database in another encoding may not be valid in this one, so only a long one is looked into. */
export const SESSIONS_SQL = `
  SELECT pid::text, pid, usename, nullif(application_name, ''), state, ${since('xact_start')}, ${since('state_change')},
    CASE WHEN octet_length(query) > ${MAX_QUERY_LENGTH} THEN left(query, ${MAX_QUERY_LENGTH}) ELSE query END,
    NULL, datname
  FROM pg_stat_activity
  UNION ALL
  SELECT 'prepared ' || transaction, NULL, owner, NULL, 'prepared', ${since('prepared')}, ${since('prepared')},
    NULL, gid, database
  FROM pg_prepared_xacts`;

/** Each relation's name and kind, with the columns of its primary key, or else of a unique one, as a JSON array. */
export function relationsSql(oids: readonly string[]): string {
  return `
    SELECT c.oid, nspname, relname, relkind,
      (SELECT (SELECT json_agg(attname ORDER BY array_position(indkey::int2[], attnum))
               FROM pg_attribute WHERE attrelid = c.oid AND attnum = ANY (indkey))
       FROM pg_index WHERE indrelid = c.oid AND indisunique AND indexprs IS NULL ORDER BY indisprimary DESC LIMIT 1)
    FROM pg_class c JOIN pg_namespace n ON n.oid = relnamespace WHERE c.oid IN (${oids.map(Number)})`;
}

/** The lock names a version of the row, which on a busy row is soon replaced: `currtid2` follows it to the newest. */
export function keySql(schema: string, table: string, columns: readonly string[], ctid: string): string {
  const name = quoted(schema, table);
  const values = columns.map((column) => `left(format('%s', ${quoted(column)}), 200)`);
  return `SELECT ${values} FROM ONLY ${name} WHERE ctid = (SELECT currtid2(${quoteText(name)}, ${quoteText(ctid)}))`;
}

export function quoteText(text: string): string {
  return `'${text.replaceAll("'", "''")}'`;
}
