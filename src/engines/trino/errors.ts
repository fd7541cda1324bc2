import { SqlError } from '../../errors.js';
import type { Reply } from './endpoint.js';
import type { Failure, TrinoError } from './page.js';

const NAMES_BY_STATE: Readonly<Record<string, string>> = {
  '0A000': 'NOT_SUPPORTED UNSUPPORTED_SUBQUERY UNSUPPORTED_ISOLATION_LEVEL UNSUPPORTED_TABLE_TYPE INCOMPATIBLE_CLIENT',
  '21000': 'SUBQUERY_MULTIPLE_ROWS MERGE_TARGET_ROW_MULTIPLE_MATCHES',
  '22003': 'NUMERIC_VALUE_OUT_OF_RANGE',
  '22012': 'DIVISION_BY_ZERO',
  '22023': 'INVALID_FUNCTION_ARGUMENT INVALID_SESSION_PROPERTY INVALID_PROCEDURE_ARGUMENT INVALID_TABLE_PROPERTY',
  '22P02': 'INVALID_CAST_ARGUMENT INVALID_LITERAL',
  '23502': 'CONSTRAINT_VIOLATION',
  '25001': 'AUTOCOMMIT_WRITE_CONFLICT MULTI_CATALOG_WRITE_CONFLICT',
  '25006': 'READ_ONLY_VIOLATION',
  '25P02': 'TRANSACTION_ALREADY_ABORTED',
  '40000': 'UNKNOWN_TRANSACTION',
  '40001': 'TRANSACTION_CONFLICT',
  '3D000': 'CATALOG_NOT_FOUND MISSING_CATALOG_NAME',
  '3F000': 'SCHEMA_NOT_FOUND MISSING_SCHEMA_NAME',
  '2BP01': 'SCHEMA_NOT_EMPTY',
  '42501': 'PERMISSION_DENIED',
  '42601': 'SYNTAX_ERROR',
  '42701': 'COLUMN_ALREADY_EXISTS DUPLICATE_COLUMN_NAME',
  '42702': 'AMBIGUOUS_NAME',
  '42703': 'COLUMN_NOT_FOUND',
  '42704': 'NOT_FOUND TYPE_NOT_FOUND ROLE_NOT_FOUND',
  '42710': 'ALREADY_EXISTS ROLE_ALREADY_EXISTS CATALOG_ALREADY_EXISTS',
  '42725': 'AMBIGUOUS_FUNCTION_CALL',
  '42803': 'EXPRESSION_NOT_AGGREGATE NESTED_AGGREGATION',
  '42804': 'TYPE_MISMATCH',
  '42883': 'FUNCTION_NOT_FOUND OPERATOR_NOT_FOUND PROCEDURE_NOT_FOUND',
  '42P01': 'TABLE_NOT_FOUND',
  '42P02': 'INVALID_PARAMETER_USAGE',
  '42P06': 'SCHEMA_ALREADY_EXISTS',
  '42P07': 'TABLE_ALREADY_EXISTS',
  '53100': 'OUT_OF_SPILL_SPACE',
  '53200': 'EXCEEDED_LOCAL_MEMORY_LIMIT EXCEEDED_GLOBAL_MEMORY_LIMIT CLUSTER_OUT_OF_MEMORY',
  '53400': 'EXCEEDED_SPILL_LIMIT',
  '54000': 'QUERY_TEXT_TOO_LARGE QUERY_HAS_TOO_MANY_STAGES PAGE_TOO_LARGE',
  '57014': 'USER_CANCELED ADMINISTRATIVELY_KILLED ADMINISTRATIVELY_PREEMPTED ABANDONED_QUERY EXCEEDED_TIME_LIMIT',
  '57P03': 'SERVER_STARTING_UP SERVER_SHUTTING_DOWN NO_NODES_AVAILABLE',
  '58000': 'REMOTE_TASK_ERROR REMOTE_TASK_MISMATCH REMOTE_HOST_GONE TOO_MANY_REQUESTS_FAILED PAGE_TRANSPORT_TIMEOUT',
};
const STATES: ReadonlyMap<string, string> = new Map(
  Object.entries(NAMES_BY_STATE).flatMap(([state, names]) => names.split(' ').map((name) => [name, state] as const)),
);
const STATES_BY_TYPE: Readonly<Record<string, string>> = {
  USER_ERROR: '42000',
  INSUFFICIENT_RESOURCES: '53000',
  EXTERNAL: '58000',
};

/** Trino says which limit only in words. The first match wins. */
const LIMITS: readonly (readonly [RegExp, string])[] = [
  [/^EXCEEDED_LOCAL_MEMORY_LIMIT/, 'query.max-memory-per-node'],
  [/^EXCEEDED_GLOBAL_MEMORY_LIMIT.*total memory/, 'query.max-total-memory'],
  [/^EXCEEDED_GLOBAL_MEMORY_LIMIT/, 'query.max-memory'],
  [/^EXCEEDED_SPILL_LIMIT.*per-query/, 'experimental.query-max-spill-per-node'],
  [/^EXCEEDED_SPILL_LIMIT/, 'experimental.max-spill-per-node'],
  [/^OUT_OF_SPILL_SPACE/, 'experimental.spiller-max-used-space-threshold'],
];

const HINTS: Readonly<Record<string, string>> = {
  AUTOCOMMIT_WRITE_CONFLICT: 'Send the statement outside a transaction. With psycopg, connect with autocommit=True.',
  MISSING_SCHEMA_NAME: 'Run USE catalog.schema, or connect to the database catalog/schema.',
};

/** Turns Trino's line and column into a position in the client's text. */
export type Locate = (line: number, column: number) => number | undefined;

export class TrinoFailure extends SqlError {
  readonly queryId: string;
  readonly errorName: string;
  /** Iceberg asked its catalog to commit, and got no answer. */
  readonly isCommitInDoubt: boolean;

  constructor(error: TrinoError, queryId: string, locate: Locate | undefined, withStack: boolean) {
    const { errorName, errorType, errorLocation: place, message = errorName } = error;
    const limit = LIMITS.find(([pattern]) => pattern.test(`${errorName} ${message}`))?.[1];
    const stack = withStack ? causesOf(error.failureInfo).map(stackOf).join('') : '';
    const text = message.replace(/^line \d+:\d+: /, '');
    super(STATES.get(errorName) ?? STATES_BY_TYPE[errorType] ?? 'XX000', limit ? `${text} (${limit})` : text, {
      detail: `Trino query ${queryId} failed with ${errorName}.${stack}`,
      hint: HINTS[errorName],
      position: place && locate?.(place.lineNumber, place.columnNumber),
    });
    this.queryId = queryId;
    this.errorName = errorName;
    this.isCommitInDoubt = causesOf(error.failureInfo).some(({ type }) =>
      type.endsWith('.CommitStateUnknownException'),
    );
  }
}

function causesOf(failure: Failure | undefined): Failure[] {
  return failure ? [failure, ...causesOf(failure.cause)] : [];
}

function stackOf({ type, message = '', stack = [] }: Failure): string {
  return `\n${type}: ${message}${stack.map((frame) => `\n\tat ${frame}`).join('')}`;
}

/** For a statement that Trino did not take at all. */
export function refusal({ status, body }: Reply): SqlError {
  const said = (/<title>(.*?)<\/title>/s.exec(body.toString())?.[1] ?? body.toString()).trim().split('\n')[0];
  const message = `Trino refused the statement with HTTP ${status}${said ? `: ${said.slice(0, 300)}` : ''}`;
  if (status === 401) return new SqlError('28P01', message, { hint: "Check the account in the warehouse's URL." });
  if (status === 403) return new SqlError('42501', message);
  if (status === 431)
    return new SqlError('54000', message, { hint: "Raise Trino's http-server.max-request-header-size." });
  return new SqlError(status === 400 ? '22023' : '08001', message);
}
