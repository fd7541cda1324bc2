import { isGatewaySetting } from '../../statement/gateway-names.js';
import type { StatementShape } from '../../statement/shape.js';
import type { Settings } from '../server/settings.js';

/** RESET ALL leaves these alone. */
const KEPT_BY_RESET_ALL: ReadonlySet<string> = new Set(['role', 'session_authorization']);
const NONE: [string, string][] = [];

/** The start-up settings that a statement resets. On the server itself they would be the defaults that it resets to. */
export function loginSettingsResetBy({ action }: StatementShape, atLogin: Settings): [string, string][] {
  if (action.kind === 'discard-all') return [...atLogin.values];
  if (action.kind === 'reset-all') return [...atLogin.values].filter(([name]) => !KEPT_BY_RESET_ALL.has(name));
  if (action.kind !== 'set' || !action.toDefault) return NONE;
  return [...atLogin.values].filter(([name]) => action.names.includes(name));
}

/** Parts a client's start-up settings into those that the gateway keeps and the server's. */
export function splitLoginSettings(
  all: ReadonlyMap<string, string>,
): [own: [string, string][], forServer: ReadonlyMap<string, string>] {
  const own = [...all].filter(([name]) => isGatewaySetting(name));
  return [own, own.length === 0 ? all : new Map([...all].filter(([name]) => !isGatewaySetting(name)))];
}
