import type { Suspected } from '../../routing/breaker.js';
import type { Task } from '../../routing/task.js';
import type { SqlText } from '../../statement/shape.js';
import { decode } from '../dialect/encodings.js';
import { statementRanges } from '../dialect/sql-text.js';
import { setConfigParameters } from '../dialect/texts.js';
import { withPosition } from '../protocol/backend.js';
import { Frontend, Target } from '../protocol/codes.js';
import { decodeBind, writeExecute, writeReference } from '../protocol/frontend.js';
import { type Lease, Show } from '../server/lease.js';
import { Answer, closeUnwantedStatements, OWN_PORTAL, prepareOnce, whenReached } from '../server/own-statements.js';
import { QUERY_CANCELED } from './endings.js';
import type { Execution } from './execution.js';
import { collectReplies } from './replies.js';
import { type ServerStatements, typesOf } from './server-statements.js';
import type { Request, Step } from './step.js';
import type { Tenancy } from './tenancy.js';
import { guardOf } from './timed-run.js';

const EXPLAIN: Buffer = Buffer.from('EXPLAIN (FORMAT JSON) ');
const EXPLAINABLE: ReadonlySet<string> = new Set([
  'SELECT',
  'INSERT',
  'UPDATE',
  'DELETE',
  'MERGE',
  'CREATE TABLE',
  'EXECUTE',
]);
const KEY = 'cost estimate';
const LOCK_NOT_AVAILABLE = '55P03';

type Bind = Extract<Request, { kind: 'bind' }>;

/** Outside a transaction a failure is hidden, since the statement itself will raise it. Inside one it is final. */
export function* estimateCost(execution: Execution, suspected: Suspected): Task<number | undefined> {
  if (!hasEstimate(execution)) return undefined;
  const { client, run, isFresh } = execution;
  const { breaker } = client;
  const estimate = new CostEstimate(execution.step);
  const lease = yield* execution.getReady();
  if (isFresh) yield* execution.finishEarlierSteps();
  const guard = guardOf(execution, suspected, lease);
  run.stage = 'estimating';
  whenReached(lease, () => breaker.start(guard));
  if (!isFresh) yield* sendUpToExecute(execution, lease);
  estimate.write(lease, execution.sender.writer.statements, isFresh ? Show.Nothing : Show.ErrorsOnly);
  if (isFresh) lease.sync(Show.Nothing);
  yield* collectReplies(client, lease);
  const { error } = estimate;
  const wasTripped = breaker.tripped !== undefined;
  breaker.reset();
  client.throwIfCancelled();
  if (error?.sqlState === QUERY_CANCELED && wasTripped) return Number.POSITIVE_INFINITY;
  // The client's own timeouts, and a cancel on the server, must not give the statement a second chance.
  if (error?.sqlState === QUERY_CANCELED || error?.sqlState === LOCK_NOT_AVAILABLE) throw error;
  return estimate.read(client.tenancy.engine);
}

/** The client's messages go first, so that an error is their own, and a statement that they prepare outlasts it. */
function* sendUpToExecute(execution: Execution, lease: Lease): Task {
  const { client, step, run, sender } = execution;
  const { requests } = step;
  const ahead = requests.filter(({ kind }) => kind !== 'execute' && kind !== 'query');
  client.transaction.onSent(run.text.shape.statements);
  execution.step = { ...step, requests: requests.slice(ahead.length) };
  yield* sender.writer.write({ ...step, requests: ahead }, lease, undefined);
}

/** False also for a later Execute of an open portal, which was estimated when it was bound. */
function hasEstimate({ client, step, route, isFresh }: Execution): boolean {
  const [statement, second] = step.text?.shape.statements ?? [];
  if (!statement || second || (step.ending !== 'query' && !bindOf(step))) return false;
  const { kind } = statement.action;
  // A transaction would keep the weaker lock that planning takes, and two overwrites would deadlock.
  if (kind === 'insert-overwrite') return isFresh && client.tenancy.engine === 'postgres';
  // An EXPLAIN evaluates the arguments of an EXECUTE.
  if (kind === 'execute' && route.plans[0]?.lastingEffect !== undefined) return false;
  // The names of settings are read from its Bind as it is sent.
  if (!isFresh && setConfigParameters(statement).length > 0) return false;
  return EXPLAINABLE.has(statement.commandTag);
}

/** Asks the planner about one step, with its own values and in its own session, since the cost depends on both. */
class CostEstimate extends Answer {
  private readonly text: SqlText;
  private readonly start: number;

  constructor(private readonly step: Step) {
    super();
    this.text = step.text as SqlText;
    this.start = statementRanges(this.text)[0] as number;
  }

  write(lease: Lease, statements: ServerStatements, show: Show): void {
    const { text } = this;
    const { out } = lease.connection;
    const bind = bindOf(this.step);
    const sql = statements.sqlOf(text);
    const explain = Buffer.concat([EXPLAIN, sql === text.bytes ? sql.subarray(this.start) : sql]);
    closeUnwantedStatements(lease);
    statements.expose(lease, text);
    const name = prepareOnce(lease, KEY, explain, bind?.statement ? typesOf(bind.statement) : [], show, this);
    out.begin(Frontend.Bind).cstring(OWN_PORTAL).cstring(name);
    if (bind) out.bytes(valuesOf(bind));
    else out.int16(0).int16(0);
    out.int16(0).end();
    lease.expect(Frontend.Bind, show, this);
    writeExecute(out, OWN_PORTAL);
    lease.expect(Frontend.Execute, show, this);
    writeReference(out, Frontend.Close, Target.Portal, OWN_PORTAL);
    lease.expect(Frontend.Close, show);
    lease.connection.statements.forget(KEY);
  }

  editError(response: Buffer): Buffer {
    const skipped = [...decode(this.text.bytes, this.text.rules.encoding, 0, this.start)].length;
    return withPosition(response, (position) => position - EXPLAIN.length + skipped);
  }

  /** DuckDB's and Trino's planners have no single cost, so the rows that they expect of all operators stand in. */
  read(engine: Tenancy['engine']): number | undefined {
    const plan = this.takeRows('latin1')[0]?.[0];
    if (!plan) return undefined;
    if (engine === 'duckdb') {
      return [...plan.matchAll(/"Estimated Cardinality": "(\d+)"/g)].reduce((sum, [, rows]) => sum + Number(rows), 0);
    }
    if (engine === 'trino') {
      const counts = [...plan.matchAll(/"outputRowCount" ?: ([\d.E]+)/g)].map(([, rows]) => Number(rows));
      return counts.length > 0 ? Math.round(counts.reduce((sum, rows) => sum + rows)) : undefined;
    }
    const cost = /"Total Cost": ([\d.]+)/.exec(plan)?.[1];
    return cost === undefined ? undefined : Number(cost);
  }
}

function bindOf({ requests, text }: Step): Bind | undefined {
  return requests.findLast((request): request is Bind => request.kind === 'bind' && request.statement?.text === text);
}

/** The formats and values of a Bind, without the formats that it asks of the result. */
function valuesOf({ message, head }: Bind): Buffer {
  return message.subarray(head.tailAt, message.length - 2 - 2 * decodeBind(message).resultFormats.length);
}
