import type { Task } from '../../routing/task.js';
import { type Plan, Residue } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import { detailsOf, type MysqlPlan, type Statement } from '../dialect/statement.js';
import { Command, Status } from '../protocol/codes.js';
import type { Outcome } from '../protocol/outcome.js';
import type { Answer } from '../server/answer.js';
import type { ServerConnection } from '../server/server-connection.js';
import { literalsOf, selectValues, sessionVariable, valuesOf } from '../server/variables.js';
import { type Client, SESSION_FLAGS } from './client.js';
import { Conditions } from './conditions.js';
import { ConnectionLost } from './endings.js';
import type { Relay } from './relay.js';
import { keepingSupplied } from './supplied-variables.js';

/** Under the first a COMMIT closes the connection. Under the second `id IS NULL` finds the connection's last insert. */
const PINNING_VALUES = [
  ['completion_type', "'RELEASE'"],
  ['sql_auto_is_null', '1'],
] as const;

/** A command that a server has answered. */
export interface Answered {
  readonly statements: readonly StatementShape[];
  readonly plans: readonly Plan[];
  readonly relay: Relay;
  /** For a command that has no text. */
  readonly changesDatabase?: boolean;
}

/**
 * Learns what a command did to the session. The server knows that, after errors and stored code, so it is asked
 * wherever the text says that something may have changed. Returns the asking, if there is any.
 */
export function takeStock(client: Client, connection: ServerConnection, answered: Answered): Task | undefined {
  const { diagnostics, warehouse } = client;
  const { relay, plans } = answered;
  const statements = answered.statements as readonly Statement[];
  const { error } = relay.outcome as Outcome;
  let asks = error !== undefined || relay.hasWarnings || answered.changesDatabase === true;
  let usesTables = false;
  for (const statement of statements) {
    asks ||= statement.settings.length > 0 || statement.changesDatabase || statement.countsFoundRows;
    usesTables ||= statement.usesTables;
    if (statement.changesCatalog) warehouse.planner.invalidate();
    if (statement.changesAccess) warehouse.onLoginsChanged(true);
  }
  noteInsertId(client, connection, plans as readonly MysqlPlan[], relay);
  for (const { residue } of plans) if (residue === Residue.Incidental) connection.soiledBy = client.tenancy;
  const keepsWarnings = (client.rules.isMariaDb && !usesTables) || statements[0]?.showsWarnings !== undefined;
  if (!keepsWarnings) diagnostics.conditions = connection.warnings = undefined;
  if (relay.verdict instanceof Error) diagnostics.onRefusal(relay.verdict);
  if (asks) return ask(client, connection, answered);
  noteHoldings(client, connection, answered);
  return undefined;
}

function noteInsertId(
  { diagnostics }: Client,
  connection: ServerConnection,
  plans: readonly MysqlPlan[],
  relay: Relay,
): void {
  const isReported = relay.insertId !== 0;
  let isUnknown = false;
  for (const { insertId } of plans) isUnknown ||= insertId === 'ask' || (insertId === 'ask-if-reported' && isReported);
  if (isUnknown) diagnostics.insertId = connection.insertId = undefined;
  else if (isReported) diagnostics.insertId = connection.insertId = relay.insertId;
  else if (relay.outcome?.error) connection.insertId = undefined;
}

function noteHoldings(client: Client, connection: ServerConnection, { statements, plans, relay }: Answered): void {
  // One statement can give several results, so after an error only the earlier of those that cannot are certain.
  const completed = relay.outcome?.error ? Math.min(relay.results, firstCall(statements)) : statements.length;
  client.status = (connection.replies.status & SESSION_FLAGS) | (client.holdsBegin ? Status.InTransaction : 0);
  client.holdings.add(statements as readonly Statement[], plans as readonly MysqlPlan[], completed, client.status);
  for (let index = 0; index < completed; index++) {
    const { action } = statements[index] as StatementShape;
    if (action.kind === 'prepare')
      client.namedStatements = (client.namedStatements ?? new Map()).set(action.name, action.inner);
    else if (action.kind === 'deallocate' && action.name !== undefined) client.namedStatements?.delete(action.name);
  }
}

function firstCall(statements: readonly StatementShape[]): number {
  const index = statements.findIndex(({ commandTag }) => commandTag === 'CALL');
  return index < 0 ? statements.length : index;
}

function* ask(client: Client, connection: ServerConnection, answered: Answered): Task {
  const { diagnostics } = client;
  const { relay } = answered;
  const statements = answered.statements.map(detailsOf);
  const { error } = relay.outcome as Outcome;
  const names = [...new Set(statements.flatMap(({ settings }) => settings))].filter(
    (name) => connection.originals.get(name) !== undefined,
  );
  const asksDatabase = answered.changesDatabase || statements.some(({ changesDatabase }) => changesDatabase);
  const asksValues = names.length > 0 || asksDatabase || statements.some(({ countsFoundRows }) => countsFoundRows);
  // An error has no status flags, and the answer to this brings them.
  const shown = error || relay.hasWarnings ? connection.ask(Command.Query, 'SHOW WARNINGS') : undefined;
  const expressions = ['FOUND_ROWS()', 'DATABASE()', ...names.map(sessionVariable)];
  const values = asksValues ? connection.ask(Command.Query, selectValues(expressions)) : undefined;
  if (!error && names.includes('autocommit') && mayStayReadOnly(client, connection, statements)) {
    connection.ask(Command.Query, 'COMMIT AND NO CHAIN NO RELEASE');
  }
  yield* client.collect(connection);
  if (shown?.error) {
    // Without the flags nobody knows whether a transaction is open.
    connection.usable = false;
    throw new ConnectionLost();
  }
  if (shown) connection.warnings = new Conditions(shown.definitions, shown.takeRows());
  if (shown && relay.verdict === 'pass') diagnostics.conditions = connection.warnings as Conditions;
  if (values?.error) client.holdings.forGood = true;
  else if (values) adoptValues(client, connection, values, names, answered);
  noteHoldings(client, connection, answered);
}

/** When SET autocommit ends a READ ONLY transaction, a server leaves the next one read-only too, whoever's that is. */
function mayStayReadOnly({ status }: Client, { replies }: ServerConnection, statements: readonly Statement[]): boolean {
  if (replies.status & Status.InTransaction) return false;
  return (status & Status.InReadOnlyTransaction) !== 0 || statements.some(({ action }) => action.kind === 'begin');
}

function adoptValues(
  client: Client,
  connection: ServerConnection,
  answer: Answer,
  names: readonly string[],
  { statements, relay }: Answered,
): void {
  const values = valuesOf(answer);
  const literals = literalsOf(answer, values).slice(2);
  const variables = new Map(client.state.variables);
  for (const [index, name] of names.entries()) {
    // After an error, an unchanged variable may be one that cannot be set.
    const isUntouched =
      relay.outcome?.error && !variables.has(name) && literals[index] === connection.originals.get(name);
    if (!isUntouched) variables.set(name, literals[index] as string);
  }
  client.holdings.forGood ||= PINNING_VALUES.some(([name, literal]) => variables.get(name) === literal);
  if (statements.some((statement) => detailsOf(statement).countsFoundRows))
    client.diagnostics.foundRows = BigInt(`${values[0]}`);
  const database = values[1]?.toString() ?? '';
  // A connection that a failed USE was tried on need not be in the client's database.
  const isStray = database === connection.state.database && database !== client.state.database && relay.outcome?.error;
  client.adopt(client.state.with({ variables, database: isStray ? client.state.database : database }));
  const own = isStray ? client.state.with({ database }) : client.state;
  connection.state = keepingSupplied(own, connection.state, names);
}

/** Whether the client must keep its connection for its next command. */
export function mustStay({ status, holdsBegin, holdings, tenancy, state }: Client): boolean {
  if (((status & Status.InTransaction) !== 0 && !holdsBegin) || !holdings.isEmpty) return true;
  // Every connection of its pool starts out in a database, and cannot leave that for none.
  return (tenancy.isForLife && !tenancy.isAway) || (state.database === '' && tenancy.account.database !== '');
}

/** Gives the connection back if the client can do without it. Returns the work that must be done first. */
export function moveOn(client: Client): Task | undefined {
  const { tenancy, diagnostics, holdings } = client;
  const { connection } = tenancy;
  if (!connection) return undefined;
  if (mustStay(client)) tenancy.setPinned(holdings.isLasting || tenancy.isForLife);
  else if (diagnostics.insertId === undefined) return askInsertId(client, connection);
  else tenancy.release();
  return undefined;
}

function* askInsertId(client: Client, connection: ServerConnection): Task {
  const answer = connection.ask(Command.Query, selectValues(['LAST_INSERT_ID()']));
  yield* client.collect(connection);
  const [id] = valuesOf(answer);
  if (!id) return;
  const wide = BigInt(`${id}`);
  client.diagnostics.insertId = connection.insertId = wide <= Number.MAX_SAFE_INTEGER ? Number(wide) : wide;
  client.tenancy.release();
}
