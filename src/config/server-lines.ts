import { BadValue } from './config-error.js';
import type { Property } from './property.js';
import { COORDINATOR_ONLY, HANDED_ON, isAmong, LEFT_OUT, NO_LONGER_EXPERIMENTAL } from './server-line-names.js';
import { openLooKengNameOf } from './trino-names.js';
import { password, string, type ValueType } from './value-types.js';

/** Hands any property on to Trino, for those that the lists below lack. */
export const TO_TRINO = 'trino.config.';

/** A line of a Trino or openLooKeng server's config.properties that is none of the gateway's properties. */
export interface ServerLine extends Property<string> {
  /** Its name in Trino's config.properties. Undefined: it is left out. */
  readonly trinoName?: string;
  readonly coordinatorOnly?: boolean;
}

export function trinoNameOfLine(property: Property): string | undefined {
  return (property as ServerLine).trinoName;
}

const IDENTITY: Readonly<Record<string, string>> = {
  coordinator: "Says which role a server has. trino-config writes both roles, whichever this file's server had.",
  'discovery-server.enabled': "Trino's coordinator always runs the discovery service, so trino-config leaves this out.",
  'node.id': 'Names one server. trino-config gives each node an id of its own.',
};

export const IDENTITY_NAMES: readonly string[] = Object.keys(IDENTITY);

/** Trino reads the value, `${ENV:NAME}` included, so the gateway needs none of Trino's secrets. */
const forTrino: ValueType<string> = { ...string, verbatim: true, mayBeEmpty: true };
const secretForTrino: ValueType<string> = { ...forTrino, ...password };
const typeOf = (name: string): ValueType<string> =>
  /password|secret|credential|token|key$/.test(name) ? secretForTrino : forTrino;

/** By its name in lower case. Undefined: no server that we know has such a line. Throws `BadValue`. */
export function findServerLine(name: string): ServerLine | undefined {
  const type = typeOf(name);
  if (Object.hasOwn(IDENTITY, name)) return { type, appliesTo: 'trino', effect: IDENTITY[name] as string };
  const reason = Object.entries(LEFT_OUT).find(([, list]) => isAmong(name, list))?.[0];
  if (reason !== undefined) return { type, appliesTo: 'nothing', effect: `Has no effect, because ${reason}.` };
  if (name.startsWith(TO_TRINO)) return handedOn(name.slice(TO_TRINO.length));
  const plain = name.replace(/^experimental\./, '');
  if (NO_LONGER_EXPERIMENTAL.includes(plain)) return handedOn(plain, plain !== name);
  const known = isAmong(name, HANDED_ON) || isAmong(name, COORDINATOR_ONLY) || openLooKengNameOf(name) !== undefined;
  return known ? handedOn(name) : undefined;
}

function handedOn(trinoName: string, renamed = false): ServerLine {
  if (!/^[a-z0-9][\w.-]*$/.test(trinoName)) throw new BadValue("must end in the name of one of Trino's properties");
  if (/^(coordinator|discovery\.uri|http-server\.http\.port|node\.(id|environment|data-dir))$/.test(trinoName)) {
    throw new BadValue(`write ${trinoName} without ${TO_TRINO}`);
  }
  const coordinatorOnly = isAmong(trinoName, COORDINATOR_ONLY);
  const ours = openLooKengNameOf(trinoName);
  const effect =
    `One of Trino's own. trino-config hands it on${renamed ? ` as ${trinoName}` : ''}, unchecked, to ${coordinatorOnly ? 'the coordinator' : 'every node'}; ` +
    `Trino must restart for it.${ours ? ` The gateway and other engines go by ${ours} instead.` : ''}`;
  return { type: typeOf(trinoName), appliesTo: 'trino', effect, trinoName, coordinatorOnly };
}
