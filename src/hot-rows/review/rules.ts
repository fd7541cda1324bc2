import { truncate } from '../../catalog/text.js';
import type { Assignment, RowForm } from '../../statement/rows/form.js';

export interface Advice {
  readonly rule:
    | 'row-increment'
    | 'upsert-increment'
    | 'timestamp-with-increment'
    | 'lock-then-update'
    | 'lock-wait-timeout';
  /** Null for a setting. */
  readonly table: string | null;
  /** It names columns, and no value of a row. */
  readonly reason: string;
  readonly cure: string;
}

const MAX_NAMES_LENGTH = 200;
const DEFAULT_LOCK_WAIT_SEC = 50;
const SPREADING_CALL = /(?:^| )(?:rand|random|pg_backend_pid|connection_id|txid_current) \(/;
const SLOT_COLUMN = /^(?:counter_?)?(?:slot|shard|stripe)(?:_?(?:id|no|num|number|idx|index|key))?$/i;
const TIME_COLUMN = /(?:^|_)(?:at|on|ts|[mc]?time|timestamp|date|updated|modified|seen)$/;

const ONE_AT_A_TIME =
  "The row's lock is held until the commit, so it takes one update for each commit however many clients send them.";
const SPREAD =
  'Send it through Sluice as a transaction by itself, and it is merged with the others. Inside a transaction, run it last, or spread the counter over slots with the shard strategy.';

/** `words` are the statement's tokens in lower case, with a space between them and no literal. */
export function adviceOn(form: RowForm, words: string): Advice[] {
  const { increment, command, equalities } = form;
  if (!increment || increment.counters.length === 0 || isSlotted(form, words)) return [];
  const table = nameOf(form);
  const counters = list(increment.counters.map(({ column }) => column));
  const advice: Advice[] = [];
  if (command === 'INSERT') {
    const reason = `Once the row exists, this upsert increments ${counters} of ${table} under the same lock as an UPDATE. ${ONE_AT_A_TIME}`;
    advice.push({ rule: 'upsert-increment', table, reason, cure: SPREAD });
  } else {
    const reason = `It increments ${counters} in the row of ${table} with a given ${list(equalities.map(({ column }) => column))}. ${ONE_AT_A_TIME}`;
    advice.push({ rule: 'row-increment', table, reason, cure: SPREAD });
  }
  const stamps = increment.assignments.filter(isTime).map(({ column }) => column);
  if (stamps.length > 0) {
    advice.push({
      rule: 'timestamp-with-increment',
      table,
      reason: `It writes ${list(stamps)} with every increment. That adds to the log, and to any index on the column, while the lock is held.`,
      cure: 'Leave the timestamp out, or write it once for many increments, as merging and the window strategy do.',
    });
  }
  return advice;
}

/** Whether an UPDATE goes by a column that a locking read went by. `mayEqual` compares their values for it. */
export function mayBeSameRow(
  read: RowForm,
  update: RowForm,
  mayEqual: (readToken: number, updateToken: number) => boolean = () => true,
): boolean {
  const [a, b] = [read.table, update.table];
  if (update.command !== 'UPDATE' || a.name !== b.name || (a.schema && b.schema && a.schema !== b.schema)) return false;
  const shared = read.equalities.flatMap(({ column, slot }) =>
    update.equalities
      .filter((other) => other.column === column)
      .map((other) => slot.negated === other.slot.negated && mayEqual(slot.token, other.slot.token)),
  );
  return shared.length > 0 && !shared.includes(false);
}

export function lockThenUpdate(read: RowForm): Advice {
  const table = nameOf(read);
  return {
    rule: 'lock-then-update',
    table,
    reason: `It locks a row of ${table} that a later statement updates, so the lock is held over a further round trip and the client's own work.`,
    cure: 'Use one UPDATE that computes the value and has the test in its WHERE, such as SET stock = stock - 1 WHERE id = 1 AND stock >= 1. The row count tells whether it passed.',
  };
}

export function adviceOnTimeout(seconds: number): Advice | undefined {
  if (!(seconds > DEFAULT_LOCK_WAIT_SEC)) return undefined;
  return {
    rule: 'lock-wait-timeout',
    table: null,
    reason: `It raises innodb_lock_wait_timeout above the default of ${DEFAULT_LOCK_WAIT_SEC} s. No lock is freed sooner, and each waiter keeps its connection longer.`,
    cure: 'Keep the default or less. Find the holder with sluice diagnose, and send the row fewer updates.',
  };
}

/** The row is picked at random, by the statement or by a client that names a slot. */
function isSlotted({ command, equalities }: RowForm, words: string): boolean {
  const choice =
    command === 'INSERT' ? words.replace(/ on (?:conflict|duplicate) .*/s, '') : words.slice(words.indexOf(' where '));
  return SPREADING_CALL.test(choice) || equalities.some(({ column }) => SLOT_COLUMN.test(column));
}

/** Some clients send their own time as a value, and then only the column's name tells. */
function isTime({ column, clock, slot }: Assignment): boolean {
  const snakeCase = column.replace(/(?<=[a-z])(?=[A-Z])|(?<=ed)(?=at$)/g, '_').toLowerCase();
  return clock !== undefined || (slot !== undefined && TIME_COLUMN.test(snakeCase));
}

function nameOf({ table: { schema, name } }: RowForm): string {
  return schema === undefined ? name : `${schema}.${name}`;
}

function list(names: readonly string[]): string {
  return truncate([...new Set(names)].join(' and '), MAX_NAMES_LENGTH);
}
