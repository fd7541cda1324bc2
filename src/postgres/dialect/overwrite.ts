import { createHash } from 'node:crypto';
import { SqlError } from '../../errors.js';
import type { SqlText } from '../../statement/shape.js';
import { statementRanges } from './sql-text.js';
import { detailsOf } from './statement.js';
import { eachToken, type Token } from './tokens.js';

export interface Overwrite {
  /** Runs first in the same transaction, without parameters. It keeps other writers out. */
  readonly prelude: Buffer;
  /** Takes the client's parameters, and yields the command tag. */
  readonly insert: Buffer;
}

const FORM = 'INSERT OVERWRITE [TABLE] table [(columns)] query';
/** The first row cannot be fetched until the offset is known, which takes the whole DELETE. */
const AFTER_DELETE =
  ' OFFSET (SELECT 0 FROM (SELECT pg_catalog.count(*) AS n FROM sluice_old_rows) AS old WHERE n IS NOT NULL)';

function join(...parts: readonly (string | Buffer)[]): Buffer {
  return Buffer.concat(parts.map((part) => (typeof part === 'string' ? Buffer.from(part) : part)));
}

/** A foreign key acts at the end of the statement. One that leads back to the table would strike its new rows. */
function cascadeCheck(quotedName: Buffer): Buffer {
  return join(
    'IF EXISTS (WITH RECURSIVE target(id) AS (SELECT pg_catalog.to_regclass(',
    quotedName,
    `)::pg_catalog.oid),
      reached(id, deletes, changed) AS (SELECT id, true, false FROM target
        UNION SELECT conrelid, confdeltype = 'c', true FROM reached JOIN pg_catalog.pg_constraint ON confrelid = id
        WHERE deletes AND confdeltype IN ('c', 'n', 'd'))
      SELECT FROM reached JOIN target USING (id) WHERE changed)
    THEN RAISE feature_not_supported USING
      MESSAGE = 'INSERT OVERWRITE cannot replace a table whose deletions cascade to itself',
      HINT = 'Use DELETE and INSERT in one transaction.';
    END IF;`,
  );
}

/** The PostgreSQL statements that replace a table's rows. Throws `SqlError` for a form that it cannot rewrite. */
export function rewriteInsertOverwrite(text: SqlText): Overwrite {
  const [statement, second] = text.shape.statements;
  if (second !== undefined) throw new SqlError('0A000', 'INSERT OVERWRITE must be the only statement in its query');
  const form = statement && detailsOf(statement).overwrite;
  if (form === undefined) {
    throw new SqlError('42601', `syntax error in INSERT OVERWRITE: expected ${FORM}`, {
      hint: 'It takes no alias, DEFAULT VALUES, ON CONFLICT or RETURNING.',
    });
  }
  const [start, end] = statementRanges(text);
  const bytes = text.bytes.subarray(start, end);
  const head: Token[] = [];
  for (const token of eachToken({ bytes, rules: text.rules })) if (head.push(token) > form.queryStart) break;
  const between = (from: number, to: number): Buffer => bytes.subarray(head[from]?.start, head[to - 1]?.end);
  const table = between(form.tableStart, form.tableEnd);
  const into = join('INSERT INTO ', between(form.tableStart, form.queryStart), ' ');
  const query = bytes.subarray(head[form.queryStart]?.start);

  const tag = createHash('sha256').update(table).digest('hex').slice(0, 32);
  // No name can hold its own hash, so none can close these quotes.
  const [quote, nameQuote] = [`$q${tag}$`, `$n${tag}$`];
  const nameParts = head.slice(form.tableStart, form.tableEnd).map((token) => bytes.subarray(token.start, token.end));
  const afterLock =
    form.method === 'values'
      ? join('DELETE FROM ', table, ';')
      : cascadeCheck(join(nameQuote, ...nameParts, nameQuote));
  const prelude = join(`DO ${quote}BEGIN LOCK TABLE `, table, ' IN EXCLUSIVE MODE; ', afterLock, ` END ${quote}`);
  if (form.method === 'values') return { prelude, insert: join(into, query) };
  const deletion = join('sluice_old_rows AS (DELETE FROM ', table);
  if (form.method === 'direct') {
    return { prelude, insert: join('WITH ', deletion, ' RETURNING 1) ', into, '(', query, ')', AFTER_DELETE) };
  }
  const afterQuery = ' WHERE (SELECT pg_catalog.count(*) FROM sluice_new_rows) IS NOT NULL RETURNING 1) ';
  return {
    prelude,
    insert: join(
      'WITH sluice_new_rows AS (',
      query,
      '), ',
      deletion,
      afterQuery,
      into,
      'SELECT * FROM sluice_new_rows',
      AFTER_DELETE,
    ),
  };
}
