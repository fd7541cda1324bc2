import { ConfigError } from '../../../config/config-error.js';
import { SNAPSHOT_PROFILE } from '../../../config/engine-checks.js';
import { isControl } from '../../../config/engine-effects.js';
import type { LoadedConfig } from '../../../config/load.js';
import { trinoNameOfLine } from '../../../config/server-lines.js';
import { about, readValue, type Setting } from '../../../config/settings.js';
import { translationOf, trinoNamesOf } from '../../../config/trino-names.js';
import { catalogFiles, coordinatorFiles, type EtcFiles, withNamedFiles } from './companion-files.js';
import type { Layout } from './layout.js';
import { exchangeDir, nodeFiles } from './node-files.js';

export interface ClusterFiles {
  /** By their paths in the cluster's folder. */
  readonly files: EtcFiles;
  /** What was renamed or left out, and what is left for the user to do. */
  readonly notes: readonly string[];
}

/** `beside` is the folder of the configuration file. Throws `ConfigError` for a cluster that could not start. */
export function clusterFiles(layout: Layout, loaded: LoadedConfig, beside: string | undefined): ClusterFiles {
  const { settings } = loaded;
  const notes = [...settings.values()].flatMap((setting) => {
    const note = noteOn(setting);
    return note === undefined ? [] : about(settings, setting.name, note);
  });
  const catalogs = catalogFiles(beside, layout, notes);
  const files: EtcFiles = new Map();
  for (const node of layout.nodes) {
    const own = [
      ...nodeFiles(node, layout, loaded),
      ...catalogs,
      ...(node.isCoordinator ? coordinatorFiles(beside) : []),
    ];
    for (const [name, content] of withNamedFiles(new Map(own), beside)) files.set(`${node.name}/etc/${name}`, content);
  }
  const problems = [...obstacles(layout, loaded, `${files.get('coordinator/etc/config.properties')}`)];
  if (problems.length > 0) throw new ConfigError(problems);
  const exchange = exchangeDir(layout, loaded);
  if (exchange !== undefined && !layout.loopback) notes.push(`Every node must mount the same ${exchange}.`);
  return { files, notes };
}

function noteOn({ name, property }: Setting): string | undefined {
  const translation = translationOf(name);
  if (translation?.absent) return `left out: ${translation.absent}`;
  if (translation && !translation.config) return 'left out: the gateway sends it with each statement';
  const names = trinoNamesOf(name, 'config');
  if (names.length > 0) return names[0] === name ? undefined : `written as ${names.join(' and ')}`;
  const handedOnAs = trinoNameOfLine(property);
  if (handedOnAs !== undefined) return name.startsWith('experimental.') ? `written as ${handedOnAs}` : undefined;
  if (!isControl(property)) return property.appliesTo === 'nothing' ? `left out. ${property.effect}` : undefined;
  return name === SNAPSHOT_PROFILE ? 'written as exchange-manager.properties' : 'left out: Trino has no such property';
}

function* obstacles({ nodes }: Layout, { settings, config }: LoadedConfig, coordinator: string): Iterable<string> {
  if (nodes.length === 1 && readValue(settings, 'node-scheduler.include-coordinator') === false) {
    yield about(
      settings,
      'node-scheduler.include-coordinator',
      'is false, so with --workers 0 no node could run a query',
    );
  }
  if (config.engine.snapshot_enabled && !config.engine[SNAPSHOT_PROFILE]) {
    yield about(settings, 'snapshot_enabled', `needs ${SNAPSHOT_PROFILE}`);
  }
  const has = (line: RegExp): boolean => line.test(coordinator);
  if (has(/^http-server\.authentication\.type=(?!insecure$)/im) && !has(/^internal-communication\.shared-secret=/m)) {
    yield about(
      settings,
      'http-server.authentication.type',
      'Trino needs internal-communication.shared-secret with it',
    );
  }
  if (has(/^http-server\.http\.enabled=false/im)) {
    yield about(settings, 'http-server.http.enabled', 'the nodes of trino-config talk to each other over HTTP');
  }
  const httpsPort = Number(/^http-server\.https\.port=(\d+)/m.exec(coordinator)?.[1]);
  const clash = nodes.find(({ port }) => port === httpsPort);
  if (clash) yield about(settings, 'http-server.https.port', `${httpsPort} is the HTTP port of ${clash.name}`);
}
