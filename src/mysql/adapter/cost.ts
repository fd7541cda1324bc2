type Node = Readonly<Record<string, unknown>>;

/** MySQL gives a write to one table no cost. This is its `row_evaluate_cost`, which is most of the cost of a scan. */
const MYSQL_ROW_COST = 0.1;
/** MariaDB's sign that a subquery depends on the outer row. */
const CACHES: readonly string[] = ['expression_cache', 'subquery_cache'];

/** What one query block holds, leaving out what the blocks inside it hold. */
interface Parts {
  /** In the order of the join. */
  readonly tables: Node[];
  readonly inner: { readonly block: Node; readonly isDependent: boolean }[];
}

const isNode = (value: unknown): value is Node => typeof value === 'object' && value !== null;

/** MySQL writes most numbers as strings. */
function numberOf(value: unknown): number | undefined {
  const number = typeof value === 'string' ? Number.parseFloat(value) : value;
  return typeof number === 'number' && !Number.isNaN(number) ? number : undefined;
}

function collect(node: Node, parts: Parts, isCached = false): Parts {
  if ('table_name' in node && ('rows' in node || 'rows_examined_per_scan' in node)) parts.tables.push(node);
  for (const [key, child] of Object.entries(node)) {
    if (!isNode(child)) continue;
    if (key === 'query_block') parts.inner.push({ block: child, isDependent: isCached || node.dependent === true });
    else collect(child, parts, CACHES.includes(key));
  }
  return parts;
}

/** `isPriced`: an outer block has a cost, which covers the inner ones that have none. */
function blockCost(block: Node, isPriced: boolean): number {
  const { tables, inner } = collect(block, { tables: [], inner: [] });
  let examined = 0;
  let produced = 1;
  for (const table of tables) {
    const rows = numberOf(table.rows ?? table.rows_examined_per_scan) ?? 0;
    examined += produced * rows * ('rows' in table ? 1 : MYSQL_ROW_COST);
    produced *= Math.max(1, (rows * (numberOf(table.filtered) ?? 100)) / 100);
  }
  const stated = numberOf(isNode(block.cost_info) ? block.cost_info.query_cost : block.cost);
  // A block's own cost leaves out its subqueries and derived tables.
  return inner.reduce(
    (sum, each) => sum + blockCost(each.block, isPriced || stated !== undefined) * (each.isDependent ? produced : 1),
    stated ?? (isPriced ? 0 : examined),
  );
}

/** For `explain_json_format_version = 2`, where a step's cost includes its inputs, but not every step has one. */
function stepCost(step: Node): number | undefined {
  const inputs = Array.isArray(step.inputs) ? step.inputs.filter(isNode) : [];
  const costs = inputs.map(stepCost).filter((cost) => cost !== undefined);
  return numberOf(step.estimated_total_cost) ?? (costs.length > 0 ? costs.reduce((a, b) => a + b) : undefined);
}

function parse(json: string): unknown {
  let tables = 0;
  const repaired = json
    // MariaDB does not escape the SQL that it quotes, and nothing here needs it.
    .replace(/^(\s*"\w+": )(?!"[\d.e+]+",?$)(?:"[^\n]*"|\["[^\n]*"\])(,?)$/gm, '$1""$2')
    // Before 10.9 it writes a join as one key repeated.
    .replace(/^(\s*"(?:table|block-nl-join))":/gm, (_, key) => `${key} ${tables++}":`);
  try {
    return JSON.parse(repaired);
  } catch {
    return undefined;
  }
}

/**
 * From the answer to EXPLAIN FORMAT=JSON: the planner's own cost where it gives one, as MySQL and MariaDB 11 do, and
 * otherwise the rows that it expects to examine. Undefined if the text is no plan.
 */
export function costOf(json: string): number | undefined {
  const plan = parse(json);
  if (!isNode(plan)) return undefined;
  if (isNode(plan.query_block)) return blockCost(plan.query_block, false);
  return stepCost(isNode(plan.query_plan) ? plan.query_plan : plan);
}
