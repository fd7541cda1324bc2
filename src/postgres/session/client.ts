import type { Admission } from '../../admission/admission.js';
import type { ClientFacts, Placement } from '../../admission/ticket.js';
import type { WarehouseQueues } from '../../admission/warehouse-queues.js';
import type { ClientSettings } from '../../catalog/client-settings.js';
import { checkLoginValues } from '../../catalog/engine-settings.js';
import type { LiveConfig } from '../../config/config.js';
import type { EngineValues } from '../../config/engine-values.js';
import type { SqlError } from '../../errors.js';
import type { HotRows } from '../../hot-rows/hot-rows.js';
import type { RowWork } from '../../hot-rows/row-work.js';
import { Breaker, killed } from '../../routing/breaker.js';
import { Doorway } from '../../routing/doorway.js';
import { EngineScope } from '../../routing/engine-scope.js';
import type { GovernedClient } from '../../routing/governor.js';
import { ReplicaReads, type ReplicaSource } from '../../routing/replica-reads.js';
import type { RoutedClient } from '../../routing/router.js';
import { type RunRecorder, Runs } from '../../routing/runs.js';
import { Slots } from '../../routing/slots.js';
import type { Plan } from '../../statement/plan.js';
import type { LexRules, StatementShape } from '../../statement/shape.js';
import { ClientOutput } from '../../wire/client-output.js';
import type { ClientLogin } from '../login/client-login.js';
import { errorResponse, noticeResponse, type ServerError } from '../protocol/backend.js';
import type { Lease, LeaseHolder } from '../server/lease.js';
import type { Attempt } from './attempt.js';
import { ClientInput } from './client-input.js';
import { ClientNames } from './client-names.js';
import { LeaseBroken, QUERY_CANCELED, queryCancelled, Skipped } from './endings.js';
import { ReportedParameters } from './reported-parameters.js';
import type { ReadingClient } from './step-reader.js';
import type { Tenancy } from './tenancy.js';
import { Transaction } from './transaction.js';

export interface ClientOptions {
  readonly pid: number;
  readonly login: ClientLogin;
  readonly config: LiveConfig;
  readonly admission: Admission;
  readonly hotRows: HotRows;
  readonly settings: ClientSettings;
  readonly recorder: RunRecorder;
  readonly warehouse: ReplicaSource;
  readonly wake: () => void;
  readonly tenancyFor: (client: Client) => Tenancy;
}

/** The state of one client that the parts of its session share. */
export class Client implements LeaseHolder, ReadingClient, RoutedClient, GovernedClient {
  readonly pid: number;
  readonly input: ClientInput;
  readonly output: ClientOutput;
  readonly names = new ClientNames();
  readonly transaction = new Transaction();
  readonly runs: Runs;
  readonly slots: Slots;
  readonly doorway: Doorway;
  readonly breaker: Breaker;
  readonly engineScope: EngineScope;
  readonly replicaReads: ReplicaReads;
  readonly rows: RowWork;
  readonly settings: ClientSettings;
  readonly tenancy: Tenancy;
  readonly wake: () => void;
  facts: ClientFacts;
  cancelRequested = false;
  /** Takes the server's replies while a statement may still start over. */
  attempt: Attempt | undefined = undefined;
  private readonly queues: WarehouseQueues;
  private readonly reported = new ReportedParameters();

  constructor(options: ClientOptions) {
    const { pid, login, config, admission, hotRows, settings, recorder, warehouse, wake, tenancyFor } = options;
    this.pid = pid;
    this.input = new ClientInput(config);
    this.output = new ClientOutput(login.socket);
    this.runs = new Runs(recorder);
    this.queues = admission.warehouse(login.warehouse);
    this.slots = new Slots(admission, this);
    this.doorway = new Doorway(this.queues.door, admission.clock, this);
    this.breaker = new Breaker(admission.clock);
    this.replicaReads = new ReplicaReads(warehouse);
    this.settings = settings;
    this.wake = wake;
    this.facts = { warehouse: login.warehouse, user: login.user, database: login.database, applicationName: '' };
    this.engineScope = new EngineScope(config, admission, settings.engine);
    checkLoginValues(settings.engine, config(), admission, {
      ...this.facts,
      applicationName: login.settings.get('application_name') ?? '',
    });
    this.tenancy = tenancyFor(this);
    this.rows = hotRows.workOf(this);
  }

  /** Its session's reported settings. */
  get parameters(): ReadonlyMap<string, string> {
    return this.reported.values;
  }

  get rules(): LexRules {
    return this.reported.rules;
  }

  get isGoverned(): boolean {
    return this.queues.movesStatements || this.settings.wantsServerless || this.replicaReads.isOn;
  }

  get mayHoldLocks(): boolean {
    return this.transaction.mayHoldLocks || this.tenancy.holdsSessionLocks;
  }

  get isOnServer(): boolean {
    return this.transaction.isOnServer;
  }

  /** Tells the client which of its session's reported settings have changed. */
  report(parameters: ReadonlyMap<string, string>): void {
    if (!this.reported.reconcile(parameters, this.output)) return;
    this.facts = { ...this.facts, applicationName: this.reported.applicationName };
  }

  /** The engine properties in force for the statement in hand, or for one that `placement` would govern. */
  engineValues(placement?: Placement): EngineValues {
    return this.engineScope.values(placement);
  }

  planOf(statement: StatementShape): Plan | Promise<Plan> {
    return this.tenancy.planOf(statement);
  }

  preparedAs(name: string): StatementShape | undefined {
    return this.names.namedInSql(name)?.text.shape.statements[0];
  }

  throwIfBroken(): void {
    const { lease } = this.tenancy;
    if (lease && (lease.connection.lost || lease.ended || lease.setupError)) throw new LeaseBroken();
  }

  throwIfCancelled(): void {
    this.throwIfBroken();
    if (this.transaction.batchFailed) throw new Skipped();
    if (this.cancelRequested) throw queryCancelled();
  }

  setQueued(queued: boolean): void {
    this.tenancy.setQueued(queued);
  }

  notify(message: string): void {
    if (this.tenancy.lease?.connection.isInsideRow) return;
    this.output.append(noticeResponse('NOTICE', '00000', message));
    this.wake();
  }

  relay(chunk: Buffer, from = 0, to: number = chunk.length): void {
    (this.attempt ?? this.output).append(chunk, from, to);
  }

  relayNotification(chunk: Buffer, from: number, to: number): void {
    this.output.appendLasting(chunk.subarray(from, to));
  }

  /** Whether the breaker, and not the client, asked for this cancellation. */
  isBreakers({ sqlState, fatal }: ServerError): boolean {
    return this.breaker.tripped !== undefined && sqlState === QUERY_CANCELED && !fatal && !this.cancelRequested;
  }

  intercept(error: ServerError, lease: Lease): boolean {
    if (lease !== this.tenancy.lease) return false;
    const guard = this.isBreakers(error) ? this.breaker.tripped : undefined;
    if (guard?.hasSucceeded?.() || this.attempt?.absorb(error)) return true;
    // The end of another server's session is not the end of the client's.
    if (!guard) return error.fatal && this.attempt !== undefined && this.tenancy.isAway;
    const told = killed(guard);
    this.relay(errorResponse(told));
    this.runs.fail(told);
    this.onServerError(error, lease);
    return true;
  }

  onServerError(error: ServerError, lease: Lease): void {
    this.breaker.halt();
    this.runs.fail(error);
    this.transaction.fail();
    if (lease === this.tenancy.lease) this.tenancy.onServerError(error);
  }

  /** Fails the batch with an error that no server has sent. */
  fail(error: SqlError): void {
    this.output.append(errorResponse(error));
    this.breaker.halt();
    this.names.onParseFailed();
    this.runs.fail(error);
    this.transaction.fail();
  }
}
