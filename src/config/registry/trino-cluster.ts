import { BadValue } from '../config-error.js';
import type { PropertyGroup } from '../property.js';
import { dataSize } from '../quantities.js';
import { boolean, integer, path, type ValueType } from '../value-types.js';

const discoveryUri: ValueType<URL> = {
  name: 'URL',
  secret: true,
  parse(text): URL {
    const url = URL.parse(text);
    if (!url || !/^https?:$/.test(url.protocol) || url.href !== `${url.origin}/`) {
      throw new BadValue('must be of the form http://host:port');
    }
    return url;
  },
  show: (url): string => url.origin,
};

const environment: ValueType<string> = {
  name: 'string',
  parse(text): string {
    if (!/^[a-z0-9][a-z0-9_]*$/.test(text)) throw new BadValue('must be lower-case letters, digits and _');
    return text;
  },
};

const jvmOptions: ValueType<readonly string[]> = {
  name: 'string',
  mayBeEmpty: true,
  parse(text): string[] {
    const options = text.split(/\s+/).filter((option) => option !== '');
    if (options.some((option) => !option.startsWith('-'))) throw new BadValue('each option must start with -');
    if (options.some((option) => option.startsWith('-Xmx'))) throw new BadValue('set -Xmx with trino.heap-size');
    return options;
  },
};

/** Only `sluice trino-config` reads these. */
export const TRINO_CLUSTER = {
  'discovery.uri': {
    type: discoveryUri,
    whenUnset: '127.0.0.1, at http-server.http.port',
    appliesTo: 'trino',
    effect:
      'Where the nodes that trino-config writes find their coordinator. With a loopback address they listen on no other. ' +
      "The gateway itself goes by the warehouse's URL.",
  },
  'http-server.http.port': {
    type: integer(1, 65_535),
    whenUnset: "the port of discovery.uri, else that of a Trino warehouse's URL without TLS, else 8080",
    appliesTo: 'trino',
    effect:
      "The coordinator's port in the folders of trino-config, unless discovery.uri has one. Workers take the ports after it. " +
      "The gateway's own is http-port.",
  },
  'node-scheduler.include-coordinator': {
    type: boolean,
    whenUnset: 'only when there are no workers',
    appliesTo: 'trino',
    effect: 'Whether the coordinator that trino-config writes also runs tasks.',
  },
  'node.environment': {
    type: environment,
    default: 'sluice',
    appliesTo: 'trino',
    effect: 'The name that the nodes of trino-config share.',
  },
  'node.data-dir': {
    type: path,
    whenUnset: "data, beside each node's etc",
    appliesTo: 'trino',
    effect: 'Each node of trino-config keeps its logs in a folder of its own under this one.',
  },
  'trino.heap-size': {
    type: dataSize('512MB', '4TB'),
    whenUnset: '2GB, or as much as query.max-memory-per-node and the headroom need',
    appliesTo: 'trino',
    effect: 'The Java heap of each node of trino-config.',
  },
  'trino.jvm-options': {
    type: jvmOptions,
    default: '',
    appliesTo: 'trino',
    effect: 'Further lines for the jvm.config of trino-config, with spaces between them.',
  },
} as const satisfies PropertyGroup;
