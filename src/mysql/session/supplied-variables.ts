import type { EngineValues } from '../../config/engine-values.js';
import { memoryCeilingOf } from '../../config/session-properties.js';
import type { SessionState } from '../server/session-state.js';

const SEARCH_DEPTH = 'optimizer_search_depth';
/** The most that both servers take without a warning. */
const DEEPEST = 61;
const MARIADB_MEMORY = 'max_session_mem_used';
/** MySQL's own limit on a session needs a privilege, and closes the connection. */
const MYSQL_MEMORY = 'tmp_table_size';
const NAMES = [SEARCH_DEPTH, MARIADB_MEMORY, MYSQL_MEMORY];

export const SUPPLIABLE: RegExp = new RegExp(NAMES.join('|'), 'i');

const latest: WeakMap<SessionState, { values: EngineValues; state: SessionState }> = new WeakMap();

/** A client's state with the variables that engine properties ask for. It is `own` itself if they ask for none. */
export function withSupplied(own: SessionState, values: EngineValues | undefined, isMariaDb: boolean): SessionState {
  if (!values) return own;
  const joins = values['optimizer.max-reordered-joins'];
  const ceiling = memoryCeilingOf(values);
  if (joins === undefined && ceiling === Infinity) return own;
  const known = latest.get(own);
  if (known?.values === values) return known.state;

  const variables = new Map(own.variables);
  if (joins !== undefined && !variables.has(SEARCH_DEPTH)) variables.set(SEARCH_DEPTH, `${Math.min(joins, DEEPEST)}`);
  if (ceiling < Infinity) {
    const name = isMariaDb ? MARIADB_MEMORY : MYSQL_MEMORY;
    variables.set(
      name,
      `CAST(LEAST(${variables.get(name) ?? `@@global.${name}`}, ${Math.floor(ceiling)}) AS UNSIGNED)`,
    );
  }
  const state = own.with({ variables });
  latest.set(own, { values, state });
  return state;
}

/** The state of a connection that was in `before`, now that its client has set `changed` and is in `own`. */
export function keepingSupplied(own: SessionState, before: SessionState, changed: readonly string[]): SessionState {
  const kept = [...before.variables].filter(([name]) => NAMES.includes(name) && !changed.includes(name));
  return kept.length === 0 ? own : own.with({ variables: new Map([...own.variables, ...kept]) });
}
