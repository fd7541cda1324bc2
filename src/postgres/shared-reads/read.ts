import type { SqlError } from '../../errors.js';
import type { Settings } from '../server/settings.js';

export interface ReadStatement {
  /** Equal for statements that can share one prepared statement under equal settings. Undefined: never share it. */
  readonly key: string | undefined;
  readonly sql: Buffer;
  readonly parameterTypes: readonly number[];
  /** The columns that the client was promised when it prepared the statement. */
  readonly columns?: string;
}

export interface ReadRequest {
  readonly statement: ReadStatement;
  /** What the client sent: a Query, a Parse with its Bind, or a Bind alone. It decides which replies it is owed. */
  readonly sent: 'query' | 'parse' | 'bind';
  readonly describe: boolean;
  /** Every column is asked for as text. */
  readonly textResults: boolean;
  /** Text parameters lifted out of `text`, as start and end pairs. Undefined: `bindTail` holds the parameters too. */
  readonly ranges: readonly number[] | undefined;
  readonly text: Buffer;
  /** The end of the Bind message. */
  readonly bindTail: Buffer;
}

/** A point read on its way through a shared pipeline. Since it has no effects, it may be sent more than once. */
export class SharedRead {
  /** `declined`: it must take the plain path, which also gives any error its exact form. */
  state: 'pending' | 'answered' | 'failed' | 'declined' | 'withdrawn' = 'pending';
  /** Everything that the client is owed, down to its ReadyForQuery. */
  reply: Buffer | undefined = undefined;
  rows = 0;
  error: SqlError | undefined = undefined;
  /** The pipeline whose answer counts. */
  carrier: { readonly serverPid: number } | undefined = undefined;
  /** Set once it has been held up, and run when it settles. */
  cleanUp: (() => void) | undefined = undefined;

  constructor(
    readonly request: ReadRequest,
    readonly settings: Settings,
    readonly table: string,
    readonly arrivedAt: number,
    private readonly owner: { wake(): void },
  ) {}

  settle(state: Exclude<SharedRead['state'], 'pending'>, error?: SqlError): void {
    if (this.state !== 'pending') return;
    this.state = state;
    this.error = error;
    this.carrier = undefined;
    this.cleanUp?.();
    if (state !== 'withdrawn') this.owner.wake();
  }
}
