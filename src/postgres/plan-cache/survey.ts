import type { CatalogScope, TableName, TextRow } from '../../statement/plan.js';
import { IS } from '../dialect/catalog-query.js';

const RENEW_MS = 30_000;
/** A rare statement must not cost a survey for each of its runs. */
const RENEW_AFTER_RUNS = 50;
const RETRY_MS = 5000;
/** A value is unusual if it is this many times more or less common than a plan for any value assumes. */
const SKEW = 5;
/** A plan does not go far wrong over fewer rows. */
const FEW_ROWS = 100;
/** A plan that expects less of a table looks its rows up, which suits a rarer value too. */
const SCANNED_SHARE = 0.01;

// It runs under the client's search path, so every name is qualified.
const STATISTICS = `SELECT c.relhassubclass, c.reltuples, s.attname, s.n_distinct, s.null_frac,
  pg_catalog.to_json(s.most_common_vals::pg_catalog.text::pg_catalog.text[]), pg_catalog.to_json(s.most_common_freqs)
FROM pg_catalog.json_to_recordset($1::pg_catalog.json) AS w(schema pg_catalog.name, name pg_catalog.name)
JOIN pg_catalog.pg_namespace n ON n.nspname ${IS} w.schema
JOIN pg_catalog.pg_class c ON c.relnamespace ${IS} n.oid AND c.relname ${IS} w.name
LEFT JOIN LATERAL (SELECT * FROM pg_catalog.pg_stats WHERE schemaname ${IS} w.schema AND tablename ${IS} w.name
  AND most_common_vals IS NOT NULL
  AND attname::pg_catalog.text ${IS} ANY (ARRAY(SELECT pg_catalog.json_array_elements_text($2::pg_catalog.json)))
  OFFSET 0) s ON true`.replace(/\s+/g, ' ');

/** Whether each value of a column is unusual, where that differs from the values that are not listed. */
interface Spread {
  readonly column: string;
  readonly restIsUnusual: boolean;
  readonly exceptions: ReadonlySet<string>;
}

/** What the server's statistics say of the columns that a statement looks values up in. */
export class Survey {
  isReady = false;
  hasPartitions = false;
  private spreads: readonly Spread[] = [];
  private renewAt = 0;
  private runs = 0;

  constructor(
    private readonly tables: readonly TableName[],
    private readonly columns: readonly string[],
  ) {}

  /** Call for each run. The answer comes in the background. Without one, statements are relayed. */
  renewIfDue(now: number, scope: () => CatalogScope): void {
    if ((++this.runs < RENEW_AFTER_RUNS && this.isReady) || now < this.renewAt) return;
    this.runs = 0;
    this.renewAt = Number.POSITIVE_INFINITY;
    scope()
      .query(STATISTICS, [JSON.stringify(this.tables), JSON.stringify(this.columns)])
      .then((rows) => {
        this.hasPartitions = rows.some(([hasChildren]) => hasChildren === 't');
        this.spreads = rows.flatMap(spreadOf);
        this.isReady = true;
        this.renewAt = performance.now() + RENEW_MS;
      })
      .catch(() => {
        this.renewAt = performance.now() + RETRY_MS;
      });
  }

  /** A name is not traced to its table: the value must be usual in every column of that name. */
  isUnusual(name: string, value: () => string): boolean {
    return this.spreads.some(
      ({ column, restIsUnusual, exceptions }) => column === name && restIsUnusual !== exceptions.has(value()),
    );
  }
}

function spreadOf([, tuples, column, distinctOrShare, nulls, valuesJson, sharesJson]: TextRow): Spread[] {
  if (!column || !valuesJson || !sharesJson) return [];
  const rows = Number(tuples);
  const values: string[] = JSON.parse(valuesJson);
  const shares: number[] = JSON.parse(sharesJson);
  const distinct = Number(distinctOrShare) < 0 ? -Number(distinctOrShare) * rows : Number(distinctOrShare);
  const filled = 1 - Number(nulls);
  const assumed = filled / Math.max(distinct, 1);
  const isUnusual = (share: number): boolean =>
    Math.abs(share - assumed) * rows > FEW_ROWS &&
    (share > assumed * SKEW || (share < assumed / SKEW && assumed > SCANNED_SHARE));
  const rest = shares.reduce((left, share) => left - share, filled);
  const restIsUnusual = isUnusual(distinct > values.length ? rest / (distinct - values.length) : 0);
  const exceptions = new Set(values.filter((_, at) => isUnusual(shares[at] as number) !== restIsUnusual));
  return restIsUnusual || exceptions.size > 0 ? [{ column, restIsUnusual, exceptions }] : [];
}
