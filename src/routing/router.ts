import type { Admission } from '../admission/admission.js';
import { describePlacement } from '../admission/placement.js';
import type { ClientFacts, Placement } from '../admission/ticket.js';
import type { LiveConfig } from '../config/config.js';
import type { FixedPlan, Plan } from '../statement/plan.js';
import type { SqlText, StatementShape } from '../statement/shape.js';
import { awaitPromise, type Task, type Waiter } from './task.js';

/** What happens to one text, whichever protocol brought it. */
export interface Route {
  /** Of everything that the text runs. */
  readonly plans: Plan[];
  /** The queue of each governed statement. Empty for a fixed plan. */
  readonly placements: Placement[];
  fixed: FixedPlan | undefined;
  /** Of the prepared statement, if the text is one EXECUTE. */
  digest: string | undefined;
  /** Where the statement of an EXPLAIN would run, whose engine properties shape its plan. */
  explained?: Placement;
  /** The prepared statements that it executes. */
  executed?: Set<StatementShape>;
  /** The rows to add to each EXPLAIN, by its place in the text. */
  explanations: Map<number, readonly string[]> | undefined;
}

export interface RoutedClient extends Waiter {
  readonly facts: ClientFacts;
  planOf(statement: StatementShape): Plan | Promise<Plan>;
  /** The statement that `EXECUTE name` would run. */
  preparedAs(name: string): StatementShape | undefined;
}

/** Decides whether a text is a fixed plan, and otherwise which queues govern it. */
export class Router {
  constructor(
    private readonly admission: Admission,
    private readonly config: LiveConfig,
    private readonly client: RoutedClient,
  ) {}

  /** The same as `route` for one ordinary statement whose plan is known, and otherwise undefined. */
  routeAtOnce(text: SqlText, parameterTypes: readonly number[], autocommit: boolean): Route | undefined {
    const { statements } = text.shape;
    const statement = statements[0];
    if (!statement || statements.length > 1 || isIndirect(statement)) return undefined;
    const plan = this.client.planOf(statement);
    if (plan instanceof Promise) return undefined;
    const fixed = autocommit && this.isFixed(plan, parameterTypes) ? plan.fixed : undefined;
    const placements = !fixed && statement.governedAs ? [this.place(plan, text)] : [];
    return { plans: [plan], placements, fixed, digest: undefined, explanations: undefined };
  }

  /** `autocommit`: the text is a whole transaction. */
  *route(text: SqlText, parameterTypes: readonly number[], autocommit: boolean): Task<Route> {
    const route: Route = { plans: [], placements: [], fixed: undefined, digest: undefined, explanations: undefined };
    const { statements } = text.shape;
    let prepared: Map<string, StatementShape> | undefined;
    for (let index = 0; index < statements.length; index++) {
      const statement = statements[index] as StatementShape;
      const found = this.client.planOf(statement);
      const plan = found instanceof Promise ? yield* awaitPromise(found, this.client) : found;
      const mayBeFixed = autocommit && statements.length === 1;
      const { action } = statement;
      if (action.kind === 'prepare') prepared = (prepared ?? new Map()).set(action.name, action.inner);
      route.plans.push(plan);
      if (isIndirect(statement)) {
        yield* this.routeIndirect(route, text, index, mayBeFixed ? parameterTypes : undefined, prepared);
      } else if (mayBeFixed && this.isFixed(plan, parameterTypes)) {
        route.fixed = plan.fixed;
      } else if (statement.governedAs) {
        route.placements.push(this.place(plan, text));
      }
    }
    return route;
  }

  isFixed(plan: Plan, parameterTypes: readonly number[]): boolean {
    return plan.fixed !== undefined && this.config().fixedPlan.enabled && plan.fixed.accepts(parameterTypes);
  }

  /** EXPLAIN and EXECUTE are judged by the statement that they stand for. */
  private *routeIndirect(
    route: Route,
    text: SqlText,
    index: number,
    fixedWith: readonly number[] | undefined,
    preparedInText: ReadonlyMap<string, StatementShape> | undefined,
  ): Task {
    const statement = text.shape.statements[index] as StatementShape;
    const explain = statement.action.kind === 'explain' ? statement.action : undefined;
    const named = explain?.inner ?? statement;
    const name = named.action.kind === 'execute' ? named.action.name : undefined;
    const prepared = name === undefined ? undefined : (preparedInText?.get(name) ?? this.client.preparedAs(name));
    // CREATE TABLE AS EXECUTE is a write, whatever it executes.
    const judged = prepared && named.governedAs !== 'INSERT' ? prepared : named;
    const plan = yield* this.plan(judged);
    const runs = explain?.analyze ?? true;
    // The arguments of an EXECUTE can be any expression, so it is never a fixed plan.
    const fixed = !prepared && fixedWith !== undefined && this.isFixed(plan, fixedWith);
    const placement = this.place(plan, text);
    if (runs) route.plans.push(prepared ? yield* this.plan(prepared) : plan);
    if (text.shape.statements.length === 1) route.digest = prepared?.digest;
    if (runs && !fixed && judged.governedAs) route.placements.push(placement);
    if (prepared) route.executed = (route.executed ?? new Set()).add(prepared);
    if (explain && !fixed) route.explained ??= placement;
    if (!explain?.asText) return;
    route.explanations ??= new Map();
    route.explanations.set(index, [
      fixed ? 'Fixed Plan' : `Query Queue: ${describePlacement(placement)}`,
      `Query Digest: ${judged.digest}`,
    ]);
  }

  private *plan(statement: StatementShape): Task<Plan> {
    const found = this.client.planOf(statement);
    return found instanceof Promise ? yield* awaitPromise(found, this.client) : found;
  }

  place(plan: Plan, text: SqlText): Placement {
    return this.admission.place(plan.facts, this.client.facts, text.tags);
  }
}

function isIndirect({ action }: StatementShape): boolean {
  return action.kind === 'explain' || action.kind === 'execute';
}
