import { unquote } from '../../admission/table-pattern.js';
import { findWarehouse } from './edits.js';
import type { Call, Procedure } from './procedure.js';
import { checkName, checkRoom } from './values.js';

const MAX_USER_DEFAULTS = 10_000;

function setDefault({ sources }: Call, name: string): Promise<void> {
  return sources.definitions.change((definitions) => ({
    ...definitions,
    defaultWarehouse: findWarehouse(sources, name).name,
  }));
}

/** An empty name takes the user's default away. */
function setUserDefault({ sources }: Call, written: string, name: string): Promise<void> {
  return sources.definitions.change((definitions) => {
    const user = unquote(written) ?? written;
    const others = definitions.userDefaults.filter((each) => each.user !== user);
    checkName('user', user);
    if (name === '') return { ...definitions, userDefaults: others };
    checkRoom(others.length, MAX_USER_DEFAULTS, 'the gateway', 'users with a default warehouse');
    return { ...definitions, userDefaults: [...others, { user, warehouse: findWarehouse(sources, name).name }] };
  });
}

export const DEFAULT_WAREHOUSE_PROCEDURES: readonly Procedure[] = [
  { name: 'hg_set_default_warehouse', required: ['warehouse'], exactArguments: true, run: setDefault },
  { name: 'hg_set_user_default_warehouse', required: ['user', 'warehouse'], exactArguments: true, run: setUserDefault },
];
