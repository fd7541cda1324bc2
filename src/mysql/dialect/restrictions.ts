import type { TextRow } from '../../statement/plan.js';
import type { Constraint } from '../../statement/rows/table.js';
import type { Restrictions, Server } from './catalog.js';
import { type Inquiry, NO_ROWS, OF_TABLES } from './inquiry.js';
import { Kind } from './lexer.js';
import { conjuncts } from './point.js';
import { rulesOf } from './stored-code.js';
import { type Token, tokenize } from './tokens.js';

/** In these, `c` is a column, `0` is zero and `n` any other number. MySQL writes -5 as `-(5)`. */
const OPERAND = '(?:c|-?[0n]|-\\([0n]\\))';
const BOUND = new RegExp(`^${OPERAND}(?:[<>]=?|between${OPERAND}and)${OPERAND}$`);
const ZERO_BOUND = /^(?:c[<>]=?0|0[<>]=?c)$/;

function kindOfCheck(clause: string, server: Server): Constraint['kind'] {
  const bytes = Buffer.from(clause);
  const sign = ({ kind, start, end, text }: Token): string => {
    if (kind === Kind.QuotedName) return 'c';
    if (kind <= Kind.Decimal) return Number(bytes.toString('latin1', start, end)) === 0 ? '0' : 'n';
    return kind === Kind.Symbol || text === 'between' || text === 'and' ? text : '?';
  };
  const { tokens } = tokenize({ bytes, rules: rulesOf(server, false, false) });
  const parts = conjuncts(tokens, 0);
  const conditions = parts.map((part) => part.map(sign).join(''));
  // A condition that joins others with OR is left out of the conjuncts, so its operands would be missed here.
  const operands = (all: readonly Token[]): number => all.filter(({ word }) => !/^(?:[()]|and)$/.test(word)).length;
  if (operands(parts.flat()) !== operands(tokens) || !conditions.every((each) => BOUND.test(each))) return 'other';
  return conditions.length === 1 && ZERO_BOUND.test(conditions[0] as string) ? 'zero-bound' : 'bounds';
}

/** MariaDB lists the checks of columns here too. An older MySQL ignores every CHECK. */
function checksSql({ isMariaDb, version }: Server): string | undefined {
  if (isMariaDb) {
    return `SELECT table_name, constraint_name, check_clause FROM information_schema.check_constraints
      WHERE constraint_schema = ? AND table_name`;
  }
  if (version < 80_016) return undefined;
  return `SELECT table_name, constraint_name, check_clause
    FROM information_schema.table_constraints JOIN information_schema.check_constraints
      USING (constraint_schema, constraint_name)
    WHERE constraint_type = 'CHECK' AND enforced = 'YES' AND table_schema = ? AND table_name`;
}

function foreignKeyOf([name, column]: TextRow): Constraint {
  return { name: name ?? '', columns: [column?.toLowerCase() ?? ''], kind: 'other' };
}

/** A server that cannot say costs its increments the merging, and not their fixed plans. */
export async function fetchRestrictions(inquiry: Inquiry): Promise<Restrictions[]> {
  const { server, names, startedAt } = inquiry;
  const sql = checksSql(server);
  const rows = await Promise.all([
    sql ? inquiry.rows(sql) : NO_ROWS,
    inquiry.rows(`
      SELECT table_name, constraint_name, column_name, referenced_table_name
      FROM information_schema.key_column_usage ${OF_TABLES}`),
  ]).catch(() => undefined);
  if (!rows) return [];
  const [checks, keys] = rows;
  return names.map((table) => ({
    checks: checks(table).map(([name, clause]) => ({
      name: name ?? '',
      clause: clause ?? '',
      kind: kindOfCheck(clause ?? '', server),
    })),
    foreignKeys: keys(table)
      .filter(([, , referenced]) => referenced !== null)
      .map(foreignKeyOf),
    readAt: startedAt,
  }));
}
