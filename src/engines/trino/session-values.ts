import type { EngineValues } from '../../config/engine-values.js';
import { translate } from '../../config/trino-names.js';

const translated = new WeakMap<EngineValues, ReadonlyMap<string, string>>();

/** The session properties that tell Trino of the values that are set. The same values give the same map. */
export function trinoSessionValues(values: EngineValues): ReadonlyMap<string, string> {
  const session = translated.get(values) ?? translate(values, 'session');
  translated.set(values, session);
  return session;
}
