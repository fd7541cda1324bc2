import type { EngineValues } from '../../config/engine-values.js';
import { SESSION_PROPERTIES, type SessionProperty, showSessionValue } from '../../config/session-properties.js';
import { bare, type Token } from '../../engines/duckdb/lexer.js';
import type { Column, Prepared } from '../../engines/engine.js';
import { SqlError } from '../../errors.js';
import { EngineScope } from '../../routing/engine-scope.js';
import type { ClientActivity } from '../activity.js';
import { checkForClient, readEngineValue, usualPlacement, whyIdle } from '../engine-settings.js';
import type { Sources } from '../sources.js';
import { answered } from './answered.js';
import { matchesLike } from './like.js';

export interface Asker {
  readonly sources: Sources;
  readonly client: ClientActivity;
}

/** Trino's. */
const COLUMNS: readonly Column[] = ['Name', 'Value', 'Default', 'Type', 'Description'].map((name) => ({
  name,
  type: { kind: 'text' },
}));

/** Returns what the client must be told. */
export function setEngineValue(
  { sources, client }: Asker,
  property: SessionProperty,
  written: string,
  keep: boolean,
): string | undefined {
  const value = readEngineValue(property, written);
  checkForClient(property, value, sources.config(), sources.admission, client.facts);
  client.settings.engine.set(property.name, value, keep);
  return whyIdle(property, sources.config(), client.facts.warehouse);
}

export function showEngineValue(asker: Asker, property: SessionProperty): string {
  return shown(property, layersOf(asker).inForce);
}

/** `SHOW SESSION [LIKE 'pattern' [ESCAPE 'c']]`. `rest` is what follows the two words. */
export function prepareShowSession(asker: Asker, rest: readonly Token[]): Prepared {
  const form = rest.map((token) => (token.kind === 'string' ? '_' : bare(token))).join(' ');
  const [, pattern = '%', , escapeCharacter = '\\'] = rest.map(({ value }) => value);
  if (!/^(?:like _(?: escape _)?)?$/.test(form) || escapeCharacter.length !== 1) {
    throw new SqlError('42601', "SHOW SESSION takes LIKE 'pattern', and then ESCAPE with one character");
  }
  return answered('SHOW', { columns: COLUMNS }, async (_values, { signal }) => {
    const { sources, client } = asker;
    const { inForce, inherited } = layersOf(asker);
    const kind = sources.config().warehouses.get(client.facts.warehouse)?.backend.kind ?? 'gateway';
    const ours = [...SESSION_PROPERTIES.values()].map((property) => {
      const { sessionName, type, effects } = property;
      const idle = whyIdle(property, sources.config(), client.facts.warehouse);
      const description = idle ?? [effects[kind], effects.gateway].filter(Boolean).join(' ');
      return [sessionName, shown(property, inForce), shown(property, inherited), type.name, description];
    });
    const theirs = (await client.settings.listWarehouseSession?.(signal)) ?? [];
    const all = [...ours, ...theirs.filter(([name]) => !SESSION_PROPERTIES.has(String(name)))];
    return all.filter(([name]) => matchesLike(String(name), pattern.toLowerCase(), escapeCharacter.toLowerCase()));
  });
}

function layersOf({ sources: { config, admission }, client }: Asker): Record<'inForce' | 'inherited', EngineValues> {
  const scope = new EngineScope(config, admission, client.settings.engine);
  const placement = usualPlacement(admission, client.facts);
  return { inForce: scope.values(placement), inherited: scope.ofQueue(placement) };
}

/** Empty where the engine's own default holds. */
function shown(property: SessionProperty, values: EngineValues): string {
  const value = values[property.name];
  return value === undefined ? (property.default ?? '') : showSessionValue(property, value);
}
