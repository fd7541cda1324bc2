import type { TableName } from '../../statement/plan.js';
import { words } from '../../statement/words.js';
import {
  closerOf,
  findOutside,
  foldedNameAt,
  phraseAt,
  qualifiedNameAt,
  skipWords,
  splitAtCommas,
  type Tokens,
  wordAt,
} from './tokens.js';

/** What decides the id that an INSERT or REPLACE reports. */
export interface InsertForm {
  /** The columns that it gives a value other than DEFAULT or NULL. Undefined if it has no list of columns. */
  readonly givenColumns: readonly string[] | undefined;
  /** It may meet a row that is there already, and report that row's id. */
  readonly meetsRows: boolean;
}

export interface InsertParts {
  readonly form: InsertForm;
  readonly table: TableName;
  readonly tableStart: number;
  readonly tableEnd: number;
  /** Where its rows or its query start. */
  readonly sourceStart: number;
  readonly isOneRow: boolean;
  readonly returnsRows: boolean;
  /** What ON DUPLICATE KEY UPDATE assigns. */
  readonly assignments: Tokens;
}

const MODIFIERS = words('low_priority delayed high_priority ignore into');
const OVERWRITE_MODIFIERS = words('table into');
const QUERY_STARTS = words('select with values table (');
const ON = words('on');
const RETURNING = words('returning');
const ASSIGNS = words('= :=');
const AFTER_SET = words('on as returning');

/** `INSERT overwrite VALUES …` fills a table of that name. */
export function isOverwrite(tokens: Tokens): boolean {
  if (phraseAt(tokens, 0, 2) !== 'insert overwrite') return false;
  return tokens[2]?.name !== undefined && !/^(?:values?|set|select|with|partition)$/.test(wordAt(tokens, 2));
}

/** The columns on the left of `a = …, t.b = …`, each with its qualifier. */
export function assignedColumns(assignments: Tokens): { qualifier: string | undefined; column: string }[] {
  return splitAtCommas(assignments).map((item) => {
    const equals = findOutside(item, 0, ASSIGNS);
    return { qualifier: foldedNameAt(item, equals - 3), column: foldedNameAt(item, equals - 1) ?? '' };
  });
}

export function insertParts(tokens: Tokens): InsertParts | undefined {
  const tableStart = isOverwrite(tokens) ? skipWords(tokens, 2, OVERWRITE_MODIFIERS) : skipWords(tokens, 1, MODIFIERS);
  const target = qualifiedNameAt(tokens, tableStart);
  if (target === undefined) return undefined;
  let at = wordAt(tokens, target.next) === 'partition' ? closerOf(tokens, target.next + 1) + 1 : target.next;
  let columns: string[] | undefined;
  if (wordAt(tokens, at) === '(' && !QUERY_STARTS.has(wordAt(tokens, at + 1))) {
    const close = closerOf(tokens, at);
    columns = splitAtCommas(tokens.slice(at + 1, close)).map((item) => foldedNameAt(item, item.length - 1) ?? '');
    at = close + 1;
  }
  let isOneRow = wordAt(tokens, at) === 'set';
  if (isOneRow) {
    columns = assignedColumns(tokens.slice(at + 1, findOutside(tokens, at, AFTER_SET))).map(({ column }) => column);
  } else if (/^values? \($/.test(phraseAt(tokens, at, 2))) {
    const close = closerOf(tokens, at + 1);
    isOneRow = wordAt(tokens, close + 1) !== ',';
    const values = isOneRow ? splitAtCommas(tokens.slice(at + 2, close)) : [];
    columns = columns?.filter((_, index) => !/^(?:default|null)$/.test(phraseAt(values[index] ?? [], 0, 2)));
  }
  let on = findOutside(tokens, at, ON);
  while (on < tokens.length && phraseAt(tokens, on + 1, 2) !== 'duplicate key') on = findOutside(tokens, on + 1, ON);
  const returning = findOutside(tokens, at, RETURNING);
  const ignores = tokens.slice(1, tableStart).some(({ word }) => word === 'ignore');
  return {
    form: { givenColumns: columns, meetsRows: on < tokens.length || ignores },
    table: target.name,
    tableStart,
    tableEnd: target.next,
    sourceStart: at,
    isOneRow,
    returnsRows: returning < tokens.length,
    assignments: tokens.slice(on + 4, returning),
  };
}
