import { join } from 'node:path';
import { SNAPSHOT_PROFILE } from '../../../config/engine-checks.js';
import type { EngineValues } from '../../../config/engine-values.js';
import type { LoadedConfig } from '../../../config/load.js';
import { showSize } from '../../../config/quantities.js';
import type { ServerLine } from '../../../config/server-lines.js';
import { readValue } from '../../../config/settings.js';
import { heapOf } from '../../../config/trino-heap.js';
import { translate } from '../../../config/trino-names.js';
import type { Layout, TrinoNode } from './layout.js';
import { type Lines, propertiesText } from './properties-text.js';

const [MB, GB] = [2 ** 20, 2 ** 30];

/** Those that Trino's manual asks for on Java 17. */
const JVM_OPTIONS = [
  '-XX:+UseG1GC',
  '-XX:G1HeapRegionSize=32M',
  '-XX:+ExplicitGCInvokesConcurrent',
  '-XX:+ExitOnOutOfMemoryError',
  '-XX:-OmitStackTraceInFastThrow',
  '-XX:ReservedCodeCacheSize=512M',
  '-XX:PerMethodRecompilationCutoff=10000',
  '-XX:PerBytecodeRecompilationCutoff=10000',
  '-Djdk.attach.allowAttachSelf=true',
  '-Djdk.nio.maxCachedBufferSize=2000000',
  '-Dfile.encoding=UTF-8',
  '-XX:+UnlockDiagnosticVMOptions',
  '-XX:GCLockerRetryAllocationCount=32',
];

/** No task is retried until its worker counts as lost, which by Trino's defaults takes minutes. */
const NOTICE_LOSS_SOON: Lines = Object.entries({
  'query.remote-task.max-error-duration': '10s',
  'exchange.max-error-duration': '10s',
});

/** The files of a node's etc folder that follow from the properties, by name. */
export function nodeFiles(node: TrinoNode, layout: Layout, loaded: LoadedConfig): Map<string, string> {
  const { settings, config } = loaded;
  const heap = heapOf(config.engine, settings);
  const jvm = [`-Xmx${Math.ceil(heap / MB)}M`, ...JVM_OPTIONS, ...readValue(settings, 'trino.jvm-options')];
  const identity = {
    'node.environment': readValue(settings, 'node.environment'),
    'node.id': node.name,
    'node.data-dir': node.dataDir,
  };
  const files = new Map([
    // The launcher reads this one, and knows no escapes.
    ['node.properties', asLines(Object.entries(identity).map((line) => line.join('=')))],
    ['jvm.config', asLines(jvm)],
    ['log.properties', propertiesText([['io.trino', 'INFO']])],
    [
      'config.properties',
      propertiesText([
        ...placeLines(node, layout, loaded),
        ...(config.engine[SNAPSHOT_PROFILE] ? NOTICE_LOSS_SOON : []),
        ...taskMemoryLines(heap),
        ...adjustedDefaults(config.engine),
        ...engineLines(node, loaded),
        ...handedOnLines(node, loaded),
      ]),
    ],
  ]);
  const exchange = exchangeDir(layout, loaded);
  if (exchange !== undefined) {
    const lines = { 'exchange-manager.name': 'filesystem', 'exchange.base-directories': exchange };
    files.set('exchange-manager.properties', propertiesText(Object.entries(lines)));
  }
  return files;
}

/** Where tasks keep their output for a retry. Every node must see the same folder. */
export function exchangeDir({ dir, loopback }: Layout, { config }: LoadedConfig): string | undefined {
  const profile = config.engine[SNAPSHOT_PROFILE];
  return profile || loopback ? join(profile?.directory ?? dir, 'exchange') : undefined;
}

function asLines(lines: readonly string[]): string {
  return lines.map((line) => `${line}\n`).join('');
}

function placeLines(node: TrinoNode, { nodes, coordinatorHost, loopback }: Layout, { settings }: LoadedConfig): Lines {
  const runsTasks = readValue(settings, 'node-scheduler.include-coordinator') ?? nodes.length === 1;
  return Object.entries({
    coordinator: node.isCoordinator,
    ...(node.isCoordinator && { 'node-scheduler.include-coordinator': runsTasks }),
    'http-server.http.port': node.port,
    'discovery.uri': `http://${coordinatorHost}:${nodes[0].port}`,
    ...(loopback && { 'node.bind-ip': loopback, 'node.internal-address': loopback }),
  });
}

/** A task that can be retried waits until this much is free, and Trino's own figures suit only a large heap. */
function taskMemoryLines(heap: number): Lines {
  const share = (divisor: number, most: number): string =>
    showSize(Math.min(most, Math.ceil(heap / divisor / MB) * MB));
  return Object.entries({
    'fault-tolerant-execution-task-memory': share(8, 5 * GB),
    'fault-tolerant-execution-coordinator-task-memory': share(8, 2 * GB),
    'fault-tolerant-execution-task-runtime-memory-estimation-overhead': share(32, GB),
  });
}

/** Trino checks these values against its defaults for other properties, and would not start. */
function* adjustedDefaults(values: EngineValues): Lines {
  const [total, pending] = [values['query.max-total-memory'], values['node-scheduler.max-pending-splits-per-task']];
  if (total !== undefined && total < 20 * GB) yield ['query.max-memory', showSize(total)];
  if (pending !== undefined && pending > 2000) yield ['node-scheduler.max-adjusted-pending-splits-per-task', pending];
}

/** A node empties its spill folders when it starts, so no two share one. */
function engineLines(node: TrinoNode, { config: { engine } }: LoadedConfig): Lines {
  const paths = engine['experimental.spiller-spill-path']?.map((path) => join(path, `trino-${node.name}`));
  // With a folder at hand, a session can switch spill on.
  const spillPaths = paths?.length ? paths : [join(node.dataDir, 'spill')];
  return translate({ ...engine, 'experimental.spiller-spill-path': spillPaths }, 'config');
}

function* handedOnLines(node: TrinoNode, { settings }: LoadedConfig): Lines {
  for (const { property, value } of settings.values()) {
    const { trinoName, coordinatorOnly } = property as ServerLine;
    if (trinoName !== undefined && (node.isCoordinator || !coordinatorOnly)) yield [trinoName, value as string];
  }
}
