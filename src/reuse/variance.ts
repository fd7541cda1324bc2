import { MAX_NORMALIZED_LENGTH } from '../statement/digest-builder.js';
import type { Plan } from '../statement/plan.js';
import type { StatementShape } from '../statement/shape.js';
import type { Variance } from './job.js';

const LOCKS = / (?:for (?:update|share|no key update|key share)|lock in share mode)(?: |$)/;
const SAMPLES = / (?:tablesample|using sample) /;

export const READS_NO_TABLE = 'it reads no table';
export const OF_THE_SERVER = 'it reads the state of its server or session';
export const NOT_LOOKED_UP = 'Sluice could not look its names up in the catalog';

/** What the text alone rules out, in any dialect. */
export function varianceOfText({ action, commandTag, governedAs, normalized }: StatementShape): Variance {
  if (action.kind !== 'plain' || commandTag !== 'SELECT' || governedAs !== 'SELECT') return 'it is not a plain read';
  // It has been cut, and what follows is unknown.
  if (normalized.length >= MAX_NORMALIZED_LENGTH) return 'it is too long';
  if (LOCKS.test(normalized)) return 'it locks rows';
  return SAMPLES.test(normalized) && 'it takes a sample';
}

/** For a server whose plans follow views and functions. */
export function varianceOfPlan(statement: StatementShape, plan: Plan): Variance {
  const { lastingEffect, fitsReplica, variance, facts } = plan;
  const unknown = facts.readTables.length === 0 ? READS_NO_TABLE : NOT_LOOKED_UP;
  const found = varianceOfText(statement) || lastingEffect || (variance ?? unknown);
  return found || (!fitsReplica && OF_THE_SERVER);
}
