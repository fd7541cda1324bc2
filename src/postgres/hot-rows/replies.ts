import { BIND_COMPLETE, NO_DATA, PARSE_COMPLETE, PORTAL_SUSPENDED } from '../protocol/backend.js';
import type { Client } from '../session/client.js';
import type { WholeExecution } from '../session/whole-execution.js';

export interface Reply {
  readonly rowDescription?: Buffer | undefined;
  readonly row?: Buffer | undefined;
  readonly completion: Buffer;
  readonly notices?: readonly Buffer[];
}

/** Writes what a server would have answered, up to its ReadyForQuery. Without an execution, it was a Query. */
export function writeReply({ output, names }: Client, execution: WholeExecution | undefined, reply: Reply): void {
  const { rowDescription, row, completion, notices } = reply;
  if (execution?.parses) {
    names.confirm();
    output.append(PARSE_COMPLETE);
  }
  if (execution) output.append(BIND_COMPLETE);
  const description = execution ? execution.describes && (rowDescription ?? NO_DATA) : rowDescription;
  if (description) output.append(description);
  if (row) output.append(row);
  // A server commits a Query before it reports it, and an execution only at the Sync.
  if (execution) output.append(row && execution.maxRows === 1 ? PORTAL_SUSPENDED : completion);
  for (const notice of notices ?? []) output.append(notice);
  if (!execution) output.append(completion);
}
