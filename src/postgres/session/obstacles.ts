import type { Route } from '../../routing/router.js';
import type { StatementShape } from '../../statement/shape.js';
import { Status } from '../protocol/codes.js';
import type { Client } from './client.js';
import { endsBatch, Reach, type Step } from './step.js';

/** Why a step that is about to be sent could not start over if it failed, as a clause. */
export function whyNotRepeatable(client: Client, step: Step, { plans }: Route): string | undefined {
  const statements = step.text?.shape.statements ?? [];
  if (client.transaction.status !== Status.Idle) return 'it is in a transaction';
  if (!client.transaction.isFresh || statements.length > 1) return 'it was sent together with other statements';
  if (step.reach !== Reach.Execute || !endsBatch(step))
    return 'no Sync follows it, so it may not be all of its transaction';
  if (preparesAfterBinding(step)) return 'it was sent together with other statements';
  if (executesUnknown(client, statements[0] as StatementShape)) return 'Sluice does not know the prepared statement';
  return plans.find(({ lastingEffect }) => lastingEffect !== undefined)?.lastingEffect;
}

function preparesAfterBinding({ requests }: Step): boolean {
  const bind = requests.findIndex(({ kind }) => kind === 'bind');
  return requests.slice(bind + 1).some(({ kind }) => kind === 'parse' || kind === 'close-statement');
}

function executesUnknown(client: Client, outer: StatementShape): boolean {
  const { action } = outer.action.kind === 'explain' ? outer.action.inner : outer;
  return action.kind === 'execute' && client.preparedAs(action.name) === undefined;
}
