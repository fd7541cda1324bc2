import type { StatementRun } from '../../catalog/activity.js';
import { describeShortcut, noteShortcut } from '../../catalog/shortcuts.js';
import { MOST_REQUEST_BYTES, type Variance } from '../../reuse/job.js';
import { explainSharing, OWN_STATE, sharesResults } from '../../reuse/sharer.js';
import { explainAlso } from '../../routing/explanations.js';
import type { Route, Router } from '../../routing/router.js';
import { awaitPromise, type Task } from '../../routing/task.js';
import type { Plan } from '../../statement/plan.js';
import type { SqlText, StatementShape } from '../../statement/shape.js';
import { detailsOf } from '../dialect/statement.js';
import { eachToken } from '../dialect/tokens.js';
import type { Client } from '../session/client.js';
import { Reach, type Step } from '../session/step.js';
import { CteChoice } from './cte-choice.js';
import { choosesRows, repeatedCtes } from './repeated-ctes.js';

/** Older servers always compute a CTE once, and have no words to ask for anything else. */
const FIRST_VERSION_WITH_CHOICE = 12;

/** Whether `considerReuse` has anything to do. It is asked of every statement. */
export function mayReuse({ engineScope, facts }: Client, { text }: Step): boolean {
  const statements = text?.shape.statements;
  if (statements?.length !== 1) return false;
  const { action, memo, normalized } = detailsOf(statements[0] as StatementShape);
  memo.hasWith ??= /(?:^| )with /.test(normalized);
  return action.kind === 'explain' || (memo.hasWith && engineScope.mayHave('optimizer.cte-reuse-enabled', facts));
}

/** Chooses how repeated CTEs are computed, and tells the run and an EXPLAIN. A step that only parses has no route. */
export function* considerReuse(client: Client, router: Router, step: Step, run: StatementRun, route?: Route): Task {
  const { text } = run;
  const { action } = run.statement;
  const statement = action.kind === 'explain' ? action.inner : run.statement;
  if (statement.governedAs !== 'SELECT' || client.transaction.isAborted) return;
  const found = client.planOf(statement);
  const plan = found instanceof Promise ? yield* awaitPromise(found, client) : found;
  const values = client.engineValues(router.place(plan, text));
  const computesOnce = values['optimizer.cte-reuse-enabled'];
  if (computesOnce !== undefined && parses(step, text)) yield* choose(client, text, statement, plan, computesOnce);
  if (!route) return;
  const choice = text.revision instanceof CteChoice ? text.revision : undefined;
  const shortcut = choice?.computesOnce ? ({ kind: 'cte_reuse', names: choice.names } as const) : undefined;
  if (shortcut && step.reach === Reach.Execute) noteShortcut(run, shortcut);
  if (!route.explanations) return;
  const rows: string[] = [];
  if (choice)
    rows.push(shortcut ? describeShortcut(shortcut) : `CTE Reuse: ${choice.names.join(', ')} computed at each use`);
  if (sharesResults(values) && !router.isFixed(plan, step.parameterTypes)) {
    const variance = yield* varianceOf(client, statement, plan);
    rows.push(explainSharing(variance || (client.tenancy.stateKey === undefined && OWN_STATE)));
  }
  explainAlso(route, text, () => rows);
}

/** A prepared statement keeps the choice that it was parsed with. */
function parses({ requests }: Step, text: SqlText): boolean {
  return requests.some((each) => each.kind === 'query' || (each.kind === 'parse' && each.statement.text === text));
}

function* choose(client: Client, text: SqlText, statement: StatementShape, plan: Plan, computesOnce: boolean): Task {
  const { engine } = client.tenancy;
  const version = Number.parseInt(client.parameters.get('server_version') ?? '', 10);
  const hasChoice = engine === 'duckdb' || (engine === 'postgres' && version >= FIRST_VERSION_WITH_CHOICE);
  if (!hasChoice || text.bytes.length > MOST_REQUEST_BYTES) return;
  const tokens = [...eachToken(text)];
  const ctes = repeatedCtes(tokens);
  if (ctes.length === 0 || (!computesOnce && choosesRows(tokens))) return;
  if ((yield* varianceOf(client, statement, plan)) === false) text.revision = new CteChoice(text, ctes, computesOnce);
}

function* varianceOf(client: Client, statement: StatementShape, plan: Plan): Task<Variance> {
  const found = client.tenancy.varianceOf(statement, plan);
  return found instanceof Promise ? yield* awaitPromise(found, client) : found;
}
