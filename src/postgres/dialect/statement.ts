import type { Config } from '../../config/config.js';
import { type Plan, Residue, type TableName } from '../../statement/plan.js';
import type { StatementShape } from '../../statement/shape.js';
import type { OverwriteForm } from './overwrite-form.js';
import type { PointCandidate } from './point-candidate.js';

/** What a statement names, before the catalog has been asked what the names mean. */
export interface Usage {
  readonly reads: readonly TableName[];
  readonly writes: readonly TableName[];
  readonly functions: readonly TableName[];
  readonly operators: readonly TableName[];
  /** It may fill a column with its default. */
  readonly usesDefaults: boolean;
  /** It may update or delete rows. */
  readonly changesRows: boolean;
  /** It has FOR UPDATE or another locking clause. */
  readonly locksRows: boolean;
  /** It has a string where a table belongs, which DuckDB reads as a file. */
  readonly namesFile: boolean;
  /** What it leaves behind for certain, whatever the names mean. */
  readonly residue: Residue;
}

export const NO_USAGE: Usage = {
  reads: [],
  writes: [],
  functions: [],
  operators: [],
  usesDefaults: false,
  changesRows: false,
  locksRows: false,
  namesFile: false,
  residue: Residue.None,
};

/** Results that are worked out at first use and live as long as the statement. */
export interface Memo {
  hasWith?: boolean;
  postgres?: { readonly config: Config; readonly plan: Plan };
  duckdb?: { readonly config: Config; readonly plan: Plan };
}

/** All that this dialect knows of a statement. It is plain data, so that a worker thread can make it. */
export interface Statement extends StatementShape {
  readonly parsed: boolean;
  readonly usage: Usage;
  readonly point: PointCandidate | undefined;
  readonly overwrite: OverwriteForm | undefined;
  /** It has a SET or a `set_config`, or code in a string that may have one. */
  readonly maySetSettings: boolean;
  readonly setConfigParameters: readonly number[];
  readonly memo: Memo;
}

/** Every shape that reaches this dialect was made by its `TextReader`. */
export function detailsOf(statement: StatementShape): Statement {
  return statement as Statement;
}
