import type { StatementRun } from '../../catalog/activity.js';
import type { SqlError } from '../../errors.js';
import { MOST_REQUEST_BYTES, type SharedJob, type Variance } from '../../reuse/job.js';
import { explainSharing, OWN_STATE, sharesResults } from '../../reuse/sharer.js';
import { READS_NO_TABLE, varianceOfPlan } from '../../reuse/variance.js';
import { explainAlso } from '../../routing/explanations.js';
import type { Route, Router } from '../../routing/router.js';
import type { Plan } from '../../statement/plan.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { detailsOf } from '../dialect/statement.js';
import type { Client } from '../session/client.js';
import type { Diagnostics } from '../session/diagnostics.js';
import type { Request } from '../session/request.js';

/** Thrown past the rest of a request that has had its reply. */
export const ANSWERED: Error = new Error('answered by a shared result');
/** The command and the statement's id. */
const EXECUTE_ID_BYTES = 5;

type Left = Pick<Diagnostics, 'rowCount' | 'foundRows' | 'conditions'>;

/** A COM_QUERY or COM_STMT_EXECUTE that may share its reply. */
export class SharedRequest implements SharedJob<Left> {
  constructor(
    private readonly client: Client,
    private readonly request: Request,
    readonly run: StatementRun,
    readonly route: Route,
  ) {}

  /** The pool stands for the account and for the flags and character set that shape a reply. */
  identity(): (string | Buffer)[] | undefined {
    const { tenancy, state, status, isAutocommit } = this.client;
    const { text, query, execution } = this.request;
    const sent = execution ? execution.payload.subarray(EXECUTE_ID_BYTES) : query;
    if (!sent || Math.max(sent.length, text.bytes.length) > MOST_REQUEST_BYTES) return undefined;
    if (!isAutocommit || hasOwnState(this.client)) return undefined;
    if (execution && (execution.wantsCursor || execution.longData.size > 0)) return undefined;
    return [tenancy.account.lane, state.key, `${status}`, execution?.statement.key ?? '', sent];
  }

  variance(): Variance {
    return varianceOf(this.run.statement, this.route.plans[0] as Plan);
  }

  memo(): Left {
    const { rowCount, foundRows, conditions } = this.client.diagnostics;
    return { rowCount, foundRows, conditions };
  }

  adopt({ rowCount, foundRows, conditions }: Left, error: SqlError | undefined): Error {
    const { diagnostics } = this.client;
    diagnostics.rowCount = rowCount;
    diagnostics.conditions = conditions;
    if (!error) diagnostics.foundRows = foundRows;
    return ANSWERED;
  }
}

export function explainShared(client: Client, router: Router, route: Route, text: SqlText): void {
  explainAlso(route, text, (statement) => {
    // Routing has just planned it.
    const plan = client.planOf(statement);
    if (statement.governedAs !== 'SELECT' || plan instanceof Promise || router.isFixed(plan, [])) return [];
    if (!sharesResults(client.engineValues(router.place(plan, text)))) return [];
    return [explainSharing(varianceOf(statement, plan) || (hasOwnState(client) && OWN_STATE))];
  });
}

/** With `sql_auto_is_null`, IS NULL finds the row that the session inserted last. */
function hasOwnState({ tenancy, holdings, state }: Client): boolean {
  const findsLastInsert = (state.variables.get('sql_auto_is_null') ?? '0') !== '0';
  return tenancy.isForLife || !holdings.isEmpty || findsLastInsert;
}

function varianceOf(statement: StatementShape, plan: Plan): Variance {
  // On MariaDB such a statement reports the warnings of the session's last.
  return varianceOfPlan(statement, plan) || (!detailsOf(statement).usesTables && READS_NO_TABLE);
}
