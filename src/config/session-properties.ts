import { BadValue } from './config-error.js';
import type { EnginePropertyName, EngineValues } from './engine-values.js';
import { showDuration, showSize } from './quantities.js';
import type { EngineControl } from './registry/engine/engine-property.js';
import { ENGINE_PROPERTIES } from './registry/engine/index.js';

export type SessionValue = string | number | boolean;

/** An engine property that a queue or a session may set. */
export interface SessionProperty extends EngineControl<unknown> {
  /** Its name in the file. */
  readonly name: EnginePropertyName;
  readonly sessionName: string;
}

/** By session name, in alphabetical order. */
export const SESSION_PROPERTIES: ReadonlyMap<string, SessionProperty> = new Map(
  Object.entries<EngineControl<unknown>>(ENGINE_PROPERTIES)
    .flatMap(([name, control]) => (control.sessionName ? [{ ...control, name } as SessionProperty] : []))
    .sort((one, other) => (one.sessionName < other.sessionName ? -1 : 1))
    .map((property) => [property.sessionName, property]),
);

/** Limits on memory. A client may lower one that the file or its queue sets, and not raise it. */
export const CAPS: readonly EnginePropertyName[] = [
  'query.max-memory-per-node',
  'query.max-total-memory-per-node',
  'query.max-memory',
  'query.max-total-memory',
  'experimental.aggregation-operator-unspill-memory-limit',
  'experimental.spill-threshold-reuse-tablescan',
  'cte.cte-max-queue-size',
  'cte.cte-max-prefetch-queue-size',
];

/** The lowest of the limits on a query's memory. On a single server they all mean the same. */
export function memoryCeilingOf(values: EngineValues): number {
  return Math.min(
    values['query.max-memory-per-node'] ?? Infinity,
    values['query.max-total-memory-per-node'] ?? Infinity,
    values['query.max-memory'] ?? Infinity,
    values['query.max-total-memory'] ?? Infinity,
  );
}

const SQL_BOOLEANS: ReadonlyMap<string, string> = new Map([
  ...['on', 'yes', 't', '1'].map((word) => [word, 'true'] as const),
  ...['off', 'no', 'f', '0'].map((word) => [word, 'false'] as const),
]);

/** As the file's value is read, and with SQL's words for a boolean. Throws `BadValue`. */
export function parseSessionValue({ type }: SessionProperty, written: string): SessionValue {
  const text = written.trim();
  return type.parse((type.name === 'boolean' && SQL_BOOLEANS.get(text.toLowerCase())) || text, '') as SessionValue;
}

/** A text that reads back as the same value. */
export function showSessionValue({ type }: SessionProperty, value: unknown): string {
  if (type.name === 'data size') return showSize(value as number);
  return type.name === 'duration' ? showDuration(value as number) : String(value);
}

/** Reads a queue's stored texts. One that another release wrote, and this one cannot read, is passed over. */
export function readStoredValues(stored: Readonly<Record<string, string>> = {}): EngineValues | undefined {
  const entries = Object.entries(stored).flatMap(([sessionName, text]) => {
    const property = SESSION_PROPERTIES.get(sessionName);
    try {
      return property ? [[property.name, parseSessionValue(property, text)]] : [];
    } catch (error) {
      if (error instanceof BadValue) return [];
      throw error;
    }
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}
