import type { SqlText } from '../../statement/shape.js';
import type { ClientStatement } from './client-statements.js';

const NO_TYPES: readonly number[] = [];

/** One run of a prepared statement. */
export interface Execution {
  readonly statement: ClientStatement;
  /** The COM_STMT_EXECUTE, with its parameters' types even if the client left them out. */
  readonly payload: Buffer;
  readonly longData: ReadonlyMap<number, Buffer[]>;
  readonly wantsCursor: boolean;
}

/** A text to be run, by either protocol. */
export interface Request {
  readonly text: SqlText;
  /** The COM_QUERY that holds exactly this text, if there is one. */
  readonly query: Buffer | undefined;
  readonly execution: Execution | undefined;
  /** It is one statement of several that the gateway has taken apart, and not the last. */
  readonly moreFollow: boolean;
}

export function parameterTypesOf(execution: Execution | undefined): readonly number[] {
  return execution?.statement.typeCodes ?? NO_TYPES;
}
