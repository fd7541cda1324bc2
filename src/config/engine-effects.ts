import { type Config, isServer } from './config.js';
import type { EnginePropertyName } from './engine-values.js';
import type { Property } from './property.js';
import { type EngineControl, type Place, TITLES } from './registry/engine/engine-property.js';
import { ENGINE_PROPERTIES } from './registry/engine/index.js';
import { translationOf, trinoNamesOf } from './trino-names.js';

export type Control = Property & EngineControl<unknown>;

export function isControl(property: Property): property is Control {
  return 'effects' in property;
}

/** Properties that matter only while a switch has this value, by how their names start. */
const SWITCHES: readonly (readonly [start: string, name: EnginePropertyName, on: unknown])[] = [
  ['experimental.spill-reuse-tablescan', 'experimental.spill-enabled', true],
  ['experimental.spill-threshold-reuse-tablescan', 'experimental.spill-reuse-tablescan', true],
  ['hetu.heuristicindex.filter.cache.', 'hetu.heuristicindex.filter.enabled', true],
  ['hetu.executionplan.cache.', 'hetu.executionplan.cache.enabled', true],
  ['hetu.split-cache-map.', 'hetu.split-cache-map.enabled', true],
  ['auto-vacuum.', 'auto-vacuum.enabled', true],
  ['re2j.', 'regex-library', 'RE2J'],
];
/** Engines spill while the switch is unset, so these lose their effect only when it is false. */
const SPILLING_OPERATORS = ['experimental.spill-order-by', 'experimental.spill-window-operator'];
const BALANCING = /^(?:node-scheduler\.min-candidates|hetu\.split-cache-map\.)/;

/** What it does on the warehouses of this configuration, and how it gets there. */
export function effectHere(name: string, control: Control, config: Config): string {
  const here = placesHere(control, config);
  return [describe(name, control, here), ...onTrinoElsewhere(name, here, config)].join(' ');
}

/** What it does on any warehouse. */
export function effectAnywhere(name: string, control: Control): string {
  return describe(name, control, Object.keys(control.effects) as Place[]);
}

/** As a sentence. Undefined: it has an effect under this configuration. */
export function whyIdle(name: string, control: Control, config: Config): string | undefined {
  const places = Object.keys(control.effects) as Place[];
  if (placesHere(control, config).length === 0) {
    const engines = places.map((place) => TITLES[place]).join(' or ');
    return [`Has no effect, because no warehouse is ${engines}.`, ...onTrinoElsewhere(name, [], config)].join(' ');
  }
  const values = config.engine;
  if (SPILLING_OPERATORS.includes(name) && values['experimental.spill-enabled'] === false) {
    return switchedOff('experimental.spill-enabled', true);
  }
  const warehouses = [...config.warehouses.values()];
  const actsOnEngine = warehouses.some(({ backend }) => !isServer(backend) && backend.kind in control.effects);
  if (BALANCING.test(name) && !actsOnEngine && !warehouses.some(({ servers }) => servers?.readsOnReplicas)) {
    return 'Has no effect, because no warehouse has reads = replicas.';
  }
  if (name === 'hetu.split-cache-map.state-update-interval' && config.cluster.redisUrl === undefined) {
    return 'Has no effect, because cluster.redis-url is not set.';
  }
  const off = SWITCHES.find(([start, other, on]) => name.startsWith(start) && name !== other && values[other] !== on);
  return off && switchedOff(off[1], off[2]);
}

function switchedOff(name: EnginePropertyName, on: unknown): string {
  const { sessionName } = ENGINE_PROPERTIES[name] as Control;
  const overridable = sessionName !== undefined && name.startsWith('experimental.');
  return `Has no effect, because ${name} is not ${on}${overridable ? `, until a queue or session sets ${sessionName}` : ''}.`;
}

function placesHere({ effects }: Control, { warehouses }: Config): Place[] {
  const kinds: Place[] = ['gateway', ...[...warehouses.values()].map(({ backend }) => backend.kind)];
  return (Object.keys(effects) as Place[]).filter((place) => kinds.includes(place));
}

function describe(name: string, { effects, sessionName }: Control, places: readonly Place[]): string {
  const sentences = [...new Set(places.map((place) => effects[place]))].map((effect) => {
    const alike = places.filter((place) => effects[place] === effect);
    const way = alike.includes('trino') ? ` ${wayToTrino(name)}` : '';
    return `${alike.map((place) => TITLES[place]).join(', ')}: ${effect}${way}`;
  });
  const isPerSession = sessionName && !places.every((place) => effects[place]?.includes("Only the file's value"));
  return [...sentences, ...(isPerSession ? [`In a session or queue it is ${sessionName}.`] : [])].join(' ');
}

function wayToTrino(name: string): string {
  const [session, config] = [trinoNamesOf(name, 'session'), trinoNamesOf(name, 'config')];
  const written = `trino-config writes it${config.length === 0 || config[0] === name ? '' : ` as ${config.join(' and ')}`}`;
  if (session.length === 0) return `${written}, and Trino must restart for it.`;
  const sent = `Each statement carries it as ${session.join(' and ')}`;
  if (name.startsWith('query.max-')) return `${sent}; to go above the value that Trino started with, it must restart.`;
  if (name === 'hetu.snapshot.retryTimeout') return `${sent}; for the wait, ${written}, and Trino must restart.`;
  return `${sent}, so Trino need not restart.`;
}

/** What a user of Trino would otherwise wonder about. */
function* onTrinoElsewhere(name: string, here: readonly Place[], { warehouses }: Config): Iterable<string> {
  if (here.includes('trino')) return;
  const translation = translationOf(name);
  if ([...warehouses.values()].some(({ backend }) => backend.kind === 'trino')) {
    yield `${translation?.absent ?? 'Trino has no such property'}.`;
  } else if (translation?.config) {
    yield 'trino-config writes it for a cluster.';
  }
}
