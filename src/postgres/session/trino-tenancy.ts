import type { StatementRun } from '../../catalog/activity.js';
import type { EngineValues } from '../../config/engine-values.js';
import type { Row } from '../../engines/engine.js';
import type { TrinoEndpoint } from '../../engines/trino/endpoint.js';
import type { Turn } from '../../engines/trino/runner.js';
import { type TrinoLogin, TrinoSession } from '../../engines/trino/session.js';
import { GatewayError } from '../../errors.js';
import type { Variance } from '../../reuse/job.js';
import type { Plan } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import type { TrinoPlanner } from '../dialect/trino-planner.js';
import { varianceOnTrino } from '../reuse/trino-dictionary.js';
import type { Client } from './client.js';
import { EngineTenancy, type EngineWarehouse } from './engine-tenancy.js';
import { Reach, type Step } from './step.js';
import type { Tenancy } from './tenancy.js';
import { TrinoTurns } from './trino-turns.js';

export interface TrinoHome extends EngineWarehouse {
  readonly planner: TrinoPlanner;
  readonly endpoint: TrinoEndpoint;
  /** That of `serverless` or of another warehouse, if it is Trino. */
  endpointAt(destination: string): TrinoEndpoint | undefined;
}

/** A session on Trino is only what its requests carry, so any one statement can go to another cluster. */
export class TrinoTenancy extends EngineTenancy {
  override readonly engine: Tenancy['engine'] = 'trino';
  private trino: TrinoSession | undefined;
  private destination: string | undefined;
  private readonly turns: TrinoTurns;

  constructor(
    client: Client,
    private readonly home: TrinoHome,
    login: TrinoLogin,
  ) {
    super(client, home, login.settings, async () => this.open(login));
    this.turns = new TrinoTurns(client);
  }

  override planOf(statement: StatementShape): Plan {
    return this.home.planner.planIn(statement, (this.trino as TrinoSession).state.place);
  }

  override varianceOf(statement: StatementShape): Variance | Promise<Variance> {
    return varianceOnTrino(statement, this.trino as TrinoSession, this.home);
  }

  override hasServerAt(destination: string): boolean {
    return this.home.endpointAt(destination) !== undefined;
  }

  sendTo(destination: string | undefined): void {
    this.destination = destination;
  }

  override note(step: Step, _plans?: readonly Plan[], run?: StatementRun): void {
    super.note(step);
    if (run && step.reach === Reach.Execute) this.turns.expect(run);
  }

  override async leave(): Promise<void> {
    await super.leave();
    await this.trino?.closed;
  }

  private open(login: TrinoLogin): TrinoSession {
    const session = new TrinoSession(
      {
        config: this.home.config,
        endpoint: (): TrinoEndpoint => this.endpoint(),
        values: (): EngineValues => this.client.engineValues(),
        turnOf: (text): Turn | undefined => this.turns.take(text),
      },
      login,
    );
    this.client.settings.listWarehouseSession = (signal): Promise<Row[]> =>
      session.runner.rows({ sql: 'SHOW SESSION', signal });
    this.trino = session;
    return session;
  }

  private endpoint(): TrinoEndpoint {
    const { home, destination } = this;
    const endpoint = destination === undefined ? home.endpoint : home.endpointAt(destination);
    if (!endpoint) throw new GatewayError('server-unreachable', 'it has left the configuration');
    return endpoint;
  }
}
