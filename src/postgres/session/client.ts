import type { ClientFacts } from '../../admission/ticket.js';
import type { LiveConfig } from '../../config/config.js';
import type { SqlError } from '../../errors.js';
import type { RoutedClient } from '../../routing/router.js';
import { type RunRecorder, Runs } from '../../routing/runs.js';
import type { SlotHolder } from '../../routing/slots.js';
import type { Plan } from '../../statement/plan.js';
import type { LexRules, StatementShape } from '../../statement/shape.js';
import type { ClientLogin } from '../login/client-login.js';
import { errorResponse, noticeResponse, type ServerError } from '../protocol/backend.js';
import type { Lease, LeaseHolder } from '../server/lease.js';
import { ClientInput } from './client-input.js';
import { ClientNames } from './client-names.js';
import { ClientOutput } from './client-output.js';
import { LeaseBroken, queryCancelled, Skipped } from './endings.js';
import { ReportedParameters } from './reported-parameters.js';
import type { ReadingClient } from './step-reader.js';
import type { Tenancy } from './tenancy.js';
import { Transaction } from './transaction.js';

export interface ClientOptions {
  readonly pid: number;
  readonly login: ClientLogin;
  readonly config: LiveConfig;
  readonly recorder: RunRecorder;
  readonly wake: () => void;
  readonly tenancyFor: (client: Client) => Tenancy;
}

/** The state of one client that the parts of its session share. */
export class Client implements LeaseHolder, ReadingClient, RoutedClient, SlotHolder {
  readonly pid: number;
  readonly input: ClientInput;
  readonly output: ClientOutput;
  readonly names = new ClientNames();
  readonly transaction = new Transaction();
  readonly runs: Runs;
  readonly tenancy: Tenancy;
  readonly wake: () => void;
  facts: ClientFacts;
  cancelRequested = false;
  private readonly reported = new ReportedParameters();

  constructor({ pid, login, config, recorder, wake, tenancyFor }: ClientOptions) {
    this.pid = pid;
    this.input = new ClientInput(config);
    this.output = new ClientOutput(login.socket);
    this.runs = new Runs(recorder);
    this.wake = wake;
    this.facts = { warehouse: login.warehouse, user: login.user, database: login.database, applicationName: '' };
    this.tenancy = tenancyFor(this);
  }

  get rules(): LexRules {
    return this.reported.rules;
  }

  /** Tells the client which of its session's reported settings have changed. */
  report(parameters: ReadonlyMap<string, string>): void {
    if (!this.reported.reconcile(parameters, this.output)) return;
    this.facts = { ...this.facts, applicationName: this.reported.applicationName };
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

  relay(chunk: Buffer, from: number, to: number): void {
    this.output.append(chunk, from, to);
  }

  onServerError(error: ServerError, lease: Lease): void {
    this.runs.fail(error);
    this.transaction.fail();
    if (lease === this.tenancy.lease) this.tenancy.onServerError(error);
  }

  /** Fails the batch with an error that no server has sent. */
  fail(error: SqlError): void {
    this.output.append(errorResponse(error));
    this.names.onParseFailed();
    this.runs.fail(error);
    this.transaction.fail();
  }
}
