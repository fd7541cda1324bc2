import type { Column, Execution, Row } from '../../engines/engine.js';
import type { ClientActivity } from '../activity.js';
import type { Sources } from '../sources.js';

export interface Call {
  readonly sources: Sources;
  readonly client: ClientActivity;
  /** The one that the call names, or else the client's. */
  readonly warehouse: string;
  readonly execution: Execution;
}

/** Knows no protocol: arguments are text, and a warehouse in front of them is already taken off. */
export interface Procedure {
  readonly name: string;
  readonly required: readonly string[];
  readonly optional?: readonly string[];
  /** For a procedure that returns rows. */
  readonly columns?: readonly Column[];
  /** Any user may call it. */
  readonly public?: boolean;
  /** It takes no extra first argument that names a warehouse. */
  readonly exactArguments?: boolean;
  run(call: Call, ...values: string[]): Promise<readonly Row[]> | Promise<void>;
}

export function warn({ execution }: Pick<Call, 'execution'>, message: string): void {
  execution.notice({ severity: 'WARNING', sqlState: '01000', message });
}
