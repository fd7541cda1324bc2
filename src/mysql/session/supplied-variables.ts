import type { EngineValues } from '../../config/engine-values.js';
import type { SessionState } from '../server/session-state.js';

const SEARCH_DEPTH = 'optimizer_search_depth';
/** The most that both servers take without a warning. */
const DEEPEST = 61;

const latest: WeakMap<SessionState, SessionState> = new WeakMap();

/** A client's state with the variable that engine properties ask for, unless the client has set that itself. */
export function withSupplied(own: SessionState, values: EngineValues | undefined): SessionState {
  const joins = values?.['optimizer.max-reordered-joins'];
  return joins === undefined ? own : withDepth(own, `${Math.min(joins, DEEPEST)}`);
}

/** The state of a connection that was in `before`, now that its client's has become `own`. */
export function keepingSupplied(own: SessionState, before: SessionState): SessionState {
  const depth = before.variables.get(SEARCH_DEPTH);
  return depth === undefined ? own : withDepth(own, depth);
}

function withDepth(own: SessionState, depth: string): SessionState {
  if (own.variables.has(SEARCH_DEPTH)) return own;
  const known = latest.get(own);
  if (known?.variables.get(SEARCH_DEPTH) === depth) return known;
  const state = own.with({ variables: new Map(own.variables).set(SEARCH_DEPTH, depth) });
  latest.set(own, state);
  return state;
}
