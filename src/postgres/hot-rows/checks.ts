import type { RowPlan } from '../../statement/rows/plan.js';
import { TABLE_VERSION } from '../dialect/catalog-query.js';
import { quoted } from '../dialect/quoted.js';
import type { OwnStatement } from '../server/own-statements.js';

// What runs before a merged statement, in its transaction. A check that fails raises an error, so that the server
// skips the rest without another round trip.

export const CHECK_FAILED = '22P02';

function failUnless(condition: string, message: string): string {
  return `SELECT CAST(CASE WHEN ${condition} THEN '1' ELSE 'Sluice does not merge: ${message}' END AS integer)`;
}

const VERSION_CHECK = failUnless(
  `(SELECT ${TABLE_VERSION} FROM pg_catalog.pg_class c
    WHERE c.oid OPERATOR(pg_catalog.=) pg_catalog.to_regclass($1)::pg_catalog.oid) OPERATOR(pg_catalog.=) $2`,
  'the table has changed',
);

/** The lock comes first, or a trigger that is being made just now would be missed. */
export function tableChecks({ form, table }: RowPlan): [lock: OwnStatement, check: OwnStatement] {
  const name = quoted(form.table.schema, form.table.name);
  return [
    { sql: `LOCK TABLE ${name} IN ROW EXCLUSIVE MODE` },
    { sql: VERSION_CHECK, values: [Buffer.from(name), Buffer.from(table.version)] },
  ];
}

/** The first upsert of a row inserts it, so only those that find it can be summed. */
export function existenceCheck(plan: RowPlan, key: readonly string[], locks: boolean): OwnStatement {
  const conditions = [
    ...plan.key.map(({ column }, index) => `${quoted(column.name)} = $${index + 1}`),
    ...plan.datedColumns.map((name) => `${quoted(name)} = CURRENT_DATE`),
  ];
  const row = `SELECT 1 FROM ${quoted(plan.table.schema, plan.table.name)} WHERE ${conditions.join(' AND ')}`;
  return {
    sql: failUnless(`EXISTS (${row}${locks ? ' FOR NO KEY UPDATE' : ''})`, 'the row is new'),
    values: key.map((text) => Buffer.from(text)),
  };
}
