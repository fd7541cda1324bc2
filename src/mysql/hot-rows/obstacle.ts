import type { RowPlan } from '../../statement/rows/plan.js';
import type { Client } from '../session/client.js';
import type { Request } from '../session/request.js';

const NOT_ASCII = /[^ -~]/;

/** Why a client's increment cannot go with those of others, as a clause. `row` is given if it might be merged. */
export function obstacleOf(client: Client, request: Request, row: RowPlan | undefined): string | undefined {
  return obstacleOfSession(client) ?? obstacleOfRequest(client, request) ?? (row && obstacleOfRow(client, row));
}

function obstacleOfSession({ tenancy, holdings, state }: Client): string | undefined {
  if (tenancy.isForLife) return 'its warehouse pools by session';
  if (holdings.isLasting || holdings.nextTransaction || holdings.cursors > 0)
    return 'its session is pinned to a connection';
  // Its reply would describe the transaction that the batch ran in.
  return state.variables.has('session_track_transaction_info') ? 'its session tracks transactions' : undefined;
}

function obstacleOfRequest({ state }: Client, { query, execution }: Request): string | undefined {
  if (!execution) return query ? undefined : 'it was sent together with other statements';
  if (execution.wantsCursor) return 'it asks for a cursor';
  const isAsPrepared = execution.statement.context.parsingKey === state.parsingKey;
  return isAsPrepared ? undefined : 'it was prepared under other settings or in another database';
}

function obstacleOfRow({ rules }: Client, { form, increment }: RowPlan): string | undefined {
  if (!increment) return undefined;
  const { counters, returned, form: sums } = increment;
  if (returned) return 'it returns rows';
  if (sums.insertId !== undefined && counters.some(({ column }) => column.kind !== 'integer'))
    return 'LAST_INSERT_ID() would round its counter';
  // The precondition spells these names.
  const isSpellable =
    rules.encoding.startsWith('utf8') || !NOT_ASCII.test(form.table.name + counters.map(({ column }) => column.name));
  return isSpellable ? undefined : `it has a name outside ASCII in the character set ${rules.encoding}`;
}
