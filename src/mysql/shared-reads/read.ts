import type { Outcome } from '../protocol/outcome.js';
import type { StatementKeys } from '../server/server-connection.js';
import type { SessionState } from '../server/session-state.js';

export interface ReadStatement extends StatementKeys {
  readonly text: { readonly bytes: Buffer };
}

/** A point read on its way through a shared pipeline. Since it has no effects, it may be sent again. */
export class SharedRead {
  /** `declined`: it must take the plain path, which also gives any error or warning its exact form. */
  state: 'pending' | 'answered' | 'declined' | 'withdrawn' = 'pending';
  /** The packets that the client is owed. */
  readonly reply: Buffer[] = [];
  outcome: Outcome | undefined = undefined;
  serverPid: number | undefined = undefined;

  /** `command` is a COM_QUERY, or a COM_STMT_EXECUTE of `statement`. */
  constructor(
    readonly command: Buffer,
    readonly statement: ReadStatement | undefined,
    readonly session: SessionState,
    readonly table: string,
    private readonly owner: { wake(): void },
  ) {}

  settle(state: Exclude<SharedRead['state'], 'pending'>): void {
    if (this.state !== 'pending') return;
    this.state = state;
    if (state !== 'withdrawn') this.owner.wake();
  }
}
