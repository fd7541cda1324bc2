import type { Admission } from '../../admission/admission.js';
import type { ClientFacts, Placement } from '../../admission/ticket.js';
import type { WarehouseQueues } from '../../admission/warehouse-queues.js';
import { ClientSettings } from '../../catalog/client-settings.js';
import type { EngineValues } from '../../config/engine-values.js';
import type { SqlError } from '../../errors.js';
import type { HotRows } from '../../hot-rows/hot-rows.js';
import type { RowWork } from '../../hot-rows/row-work.js';
import { Breaker } from '../../routing/breaker.js';
import { Doorway } from '../../routing/doorway.js';
import { EngineScope } from '../../routing/engine-scope.js';
import type { GovernedClient } from '../../routing/governor.js';
import { ReplicaReads } from '../../routing/replica-reads.js';
import type { RoutedClient } from '../../routing/router.js';
import { type RunRecorder, Runs } from '../../routing/runs.js';
import { Slots } from '../../routing/slots.js';
import type { Task } from '../../routing/task.js';
import type { CatalogScope, Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import type { ClientOutput } from '../../wire/client-output.js';
import { planFromText } from '../dialect/planner.js';
import type { MysqlRules } from '../dialect/statement.js';
import type { Identity } from '../login/client-login.js';
import { Capability, Status } from '../protocol/codes.js';
import { okPayload } from '../protocol/endings.js';
import { errorPayload } from '../protocol/errors.js';
import type { ServerConnection } from '../server/server-connection.js';
import { SessionState } from '../server/session-state.js';
import type { ClientInput } from './client-input.js';
import { ClientStatements } from './client-statements.js';
import { Diagnostics } from './diagnostics.js';
import { ConnectionLost, queryInterrupted } from './endings.js';
import { Holdings } from './holdings.js';
import { Outgoing } from './outgoing.js';
import type { Relay } from './relay.js';
import { SUPPLIABLE, withSupplied } from './supplied-variables.js';
import { type SessionWarehouse, Tenancy } from './tenancy.js';

/** The flags that describe a session, and not one statement. */
export const SESSION_FLAGS: number =
  Status.InTransaction |
  Status.Autocommit |
  Status.NoBackslashEscapes |
  Status.InReadOnlyTransaction |
  Status.AnsiQuotes;

export interface ClientOptions {
  readonly pid: number;
  readonly identity: Identity;
  readonly capabilities: number;
  readonly input: ClientInput;
  readonly output: ClientOutput;
  readonly warehouse: SessionWarehouse;
  readonly admission: Admission;
  readonly hotRows: HotRows;
  readonly recorder: RunRecorder;
  readonly wake: () => void;
}

/** The state of one client from a login or a reset to the next, which the parts of its session share. */
export class Client implements RoutedClient, GovernedClient {
  readonly pid: number;
  readonly identity: Identity;
  readonly input: ClientInput;
  readonly output: ClientOutput;
  readonly outgoing: Outgoing;
  readonly warehouse: SessionWarehouse;
  readonly statements: ClientStatements;
  readonly diagnostics = new Diagnostics();
  readonly holdings = new Holdings();
  readonly settings = new ClientSettings();
  readonly runs: Runs;
  readonly slots: Slots;
  readonly doorway: Doorway;
  readonly breaker: Breaker;
  readonly engineScope: EngineScope;
  readonly replicaReads: ReplicaReads;
  readonly tenancy: Tenancy;
  readonly rowWork: RowWork;
  readonly wake: () => void;
  /** What SQL's PREPARE has named. */
  namedStatements: Map<string, StatementShape> | undefined = undefined;
  state!: SessionState;
  facts!: ClientFacts;
  rules!: MysqlRules;
  /** As the client was last told. */
  status: number;
  /** The client has begun a transaction that no server has yet. */
  holdsBegin = false;
  /** Takes the reply to the client's own command, while that is on a server. */
  relay: Relay | undefined = undefined;
  /** The command in hand has had its whole reply. */
  isAnswered = true;
  cancelRequested = false;
  private scope: CatalogScope;
  private readonly queues: WarehouseQueues;

  constructor(options: ClientOptions) {
    const { pid, identity, capabilities, input, output, warehouse, admission, hotRows, recorder, wake } = options;
    this.pid = pid;
    this.identity = identity;
    this.input = input;
    this.output = output;
    this.outgoing = new Outgoing(output, capabilities);
    this.warehouse = warehouse;
    this.wake = wake;
    this.statements = new ClientStatements(warehouse.config, identity.server.isMariaDb);
    this.runs = new Runs(recorder);
    this.queues = admission.warehouse(identity.warehouse);
    this.slots = new Slots(admission, this);
    this.doorway = new Doorway(this.queues.door, admission.clock, this);
    this.breaker = new Breaker(admission.clock);
    this.replicaReads = new ReplicaReads(warehouse);
    this.engineScope = new EngineScope(warehouse.config, admission, this.settings.engine);
    this.tenancy = new Tenancy(this, warehouse.accountFor(identity, capabilities));
    this.scope = warehouse.scopeOf(identity.database);
    this.status = identity.server.status & SESSION_FLAGS;
    this.adopt(SessionState.atStart(identity.database, (capabilities & Capability.MultiStatements) !== 0, this.status));
    this.rowWork = hotRows.workOf(this);
  }

  get isGoverned(): boolean {
    return this.queues.movesStatements || this.settings.wantsServerless || this.replicaReads.isOn;
  }

  /** What the statement in hand runs under. */
  get serverState(): SessionState {
    return withSupplied(this.state, this.engineScope.forServer(this.facts, SUPPLIABLE), this.rules.isMariaDb);
  }

  get inTransaction(): boolean {
    return (this.status & Status.InTransaction) !== 0;
  }

  /** Its next statement would be a transaction by itself. */
  get isAutocommit(): boolean {
    return (this.status & (Status.InTransaction | Status.Autocommit)) === Status.Autocommit;
  }

  get isOnServer(): boolean {
    const { holdings } = this;
    return (this.inTransaction && !this.holdsBegin) || holdings.cursors > 0 || holdings.isMidWork;
  }

  get mayHoldLocks(): boolean {
    return this.isOnServer || this.holdings.hasNamedLocks;
  }

  adopt(state: SessionState): void {
    const { warehouse, user, programName, charset, server } = this.identity;
    const sqlMode = state.wordsOf('sql_mode') ?? server.sqlMode;
    this.state = state;
    this.facts = { warehouse, user, database: state.database, applicationName: programName };
    this.rules = {
      dialect: 'mysql',
      standardStrings: sqlMode.includes('NO_BACKSLASH_ESCAPES'),
      encoding: state.wordsOf('character_set_client') ?? charset,
      ansiQuotes: sqlMode.includes('ANSI_QUOTES'),
      isMariaDb: server.isMariaDb,
      version: server.version,
    };
  }

  /** A prepared statement keeps the database that it was prepared in. */
  planIn(database: string): void {
    if (database !== this.scope.key) this.scope = this.warehouse.scopeOf(database);
  }

  /** The engine properties in force for the statement in hand, or for one that `placement` would govern. */
  engineValues(placement?: Placement): EngineValues {
    return this.engineScope.values(placement);
  }

  planOf(statement: StatementShape): Plan | Promise<Plan> {
    const { planner, config } = this.warehouse;
    // A temporary table can hide the one that the catalog would show.
    return this.holdings.hasTemporaryTables ? planFromText(statement, config()) : planner.plan(statement, this.scope);
  }

  preparedAs(name: string): StatementShape | undefined {
    return this.namedStatements?.get(name);
  }

  throwIfCancelled(): void {
    if (this.tenancy.connection?.lost) throw new ConnectionLost();
    if (this.cancelRequested) throw queryInterrupted();
  }

  /** Whether a reply or a KILL is still on its way. */
  awaits(connection: ServerConnection): boolean {
    if (connection.lost && connection.busy) throw new ConnectionLost();
    return connection.busy || connection.cancelsInFlight > 0;
  }

  *collect(connection: ServerConnection): Task {
    while (this.awaits(connection)) yield;
  }

  setQueued(queued: boolean): void {
    this.tenancy.setQueued(queued);
  }

  /** The protocol has no message that could come before a reply. */
  notify(): void {}

  /** Answers a command that needed no server. */
  succeed(moreFollow = false, warnings = 0): void {
    this.diagnostics.rowCount = 0;
    this.outgoing.send(okPayload(this.status | (moreFollow ? Status.MoreResults : 0), warnings));
  }

  /** Fails the command with an error that no server has sent it. As on a server, the transaction goes on. */
  fail(error: SqlError): void {
    this.outgoing.send(errorPayload(error));
    this.diagnostics.onRefusal(error);
    this.runs.fail(error);
  }
}
