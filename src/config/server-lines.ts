import { BadValue } from './config-error.js';
import type { Property } from './property.js';
import { openLooKengNameOf } from './trino-names.js';
import { MASK, string, type ValueType } from './value-types.js';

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

/** A name that ends in `*` stands for all that start so. */
const names = (list: string): readonly string[] => list.trim().split(/\s+/);
const isAmong = (name: string, list: readonly string[]): boolean =>
  list.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));

const IDENTITY: Readonly<Record<string, string>> = {
  coordinator: "Says which role a server has. trino-config writes both roles, whichever this file's server had.",
  'discovery-server.enabled': "Trino's coordinator always runs the discovery service, so trino-config leaves this out.",
  'node.id': 'Names one server. trino-config gives each node an id of its own.',
};

/** What openLooKeng or an older Trino had, by the reason why Trino 434 does not. */
const LEFT_OUT: Readonly<Record<string, readonly string[]>> = {
  "it belongs to openLooKeng's state store and multiple coordinators, which Trino lacks": names(`
    hetu.multiple-coordinator.* hetu.embedded-state-store.* hetu.query-submit-timeout hetu.state-update-interval
    hetu.state-fetch-interval hetu.state-expire-time hetu.seed-store.*`),
  "it belongs to openLooKeng's web interface; the gateway has its own console": names(`
    hetu.queryeditor-ui.* hetu.query-history.* hetu.collectionsql.*`),
  'it belongs to a feature of openLooKeng that neither Sluice nor Trino has': names(`
    hetu.data.center.* hetu.internal.* catalog.dynamic-enabled catalog.share.* catalog.local.* catalog.valid-file-suffixes
    optimizer.enable-star-tree-index implicit-conversion security.password.decryption-type
    security.key.* extension_execution_planner_* query-resource-tracking query_recovery_enabled`),
  'Trino has no property of that name': names(`
    experimental.reserved-pool-enabled experimental.reserved-pool-disabled presto.version plugin.bundles maven.repo.*
    datasources distributed-joins-enabled task.max-memory dynamic-filtering-*
    experimental.enable-dynamic-filtering node.launcher-log-file node.server-log-file`),
};

/** These open ports or check clients, and only the coordinator has clients. */
const COORDINATOR_ONLY = names(`
  http-server.https.* http-server.authentication.* http.authentication.* http-server.process-forwarded web-ui.*
  http-server.log.path jmx.rmiregistry.port jmx.rmiserver.port password-authenticator.config-files
  access-control.config-files event-listener.config-files`);

/** The same in both servers. */
const HANDED_ON = names(`
  http-server.http.enabled http-server.log.* http-server.threads.* http-server.max-request-header-size
  http-server.max-response-header-size http-server.accept-queue-size internal-communication.* exchange.http-client.* scheduler.http-client.*
  plugin.dir catalog.config-dir catalog.management catalog.disabled-catalogs log.path log.max-size log.max-total-size
  query.client.timeout query.min-expire-age query.max-history query.max-length query.max-run-time query.max-cpu-time
  query.max-execution-time query.max-planning-time query.max-stage-count query.max-queued-queries query.execution-policy
  query.low-memory-killer.* query.remote-task.max-error-duration query-manager.required-workers*
  exchange.max-error-duration exchange.compression-enabled exchange.deduplication-buffer-size fault-tolerant-execution-*
  retry-initial-delay retry-max-delay retry-delay-scale-factor enable-dynamic-filtering distributed-sort scale-writers
  join-max-broadcast-table-size sql.default-catalog sql.default-schema sql.forced-session-time-zone sql.path
  shutdown.grace-period protocol.v1.alternate-header-name`);

/** Trino reads the value, `${ENV:NAME}` included, so the gateway needs none of Trino's secrets. */
const forTrino: ValueType<string> = { ...string, verbatim: true, mayBeEmpty: true };
const secretForTrino: ValueType<string> = { ...forTrino, secret: true, show: (): string => MASK };
const typeOf = (name: string): ValueType<string> =>
  /password|secret|credential|token|key$/.test(name) ? secretForTrino : forTrino;

/** By its name in lower case. Undefined: no server that we know has such a line. Throws `BadValue`. */
export function findServerLine(name: string): ServerLine | undefined {
  const type = typeOf(name);
  if (Object.hasOwn(IDENTITY, name)) return { type, appliesTo: 'trino', effect: IDENTITY[name] as string };
  const reason = Object.entries(LEFT_OUT).find(([, list]) => isAmong(name, list))?.[0];
  if (reason !== undefined) return { type, appliesTo: 'nothing', effect: `Has no effect, because ${reason}.` };
  if (name.startsWith(TO_TRINO)) return handedOn(name.slice(TO_TRINO.length));
  const known = isAmong(name, HANDED_ON) || isAmong(name, COORDINATOR_ONLY) || openLooKengNameOf(name) !== undefined;
  return known ? handedOn(name) : undefined;
}

function handedOn(trinoName: string): ServerLine {
  if (!/^[a-z0-9][\w.-]*$/.test(trinoName)) throw new BadValue("must end in the name of one of Trino's properties");
  if (/^(coordinator|discovery\.uri|http-server\.http\.port|node\.(id|environment|data-dir))$/.test(trinoName)) {
    throw new BadValue(`write ${trinoName} without ${TO_TRINO}`);
  }
  const coordinatorOnly = isAmong(trinoName, COORDINATOR_ONLY);
  const ours = openLooKengNameOf(trinoName);
  const effect =
    `One of Trino's own. trino-config hands it on, unchecked, to ${coordinatorOnly ? 'the coordinator' : 'every node'}; ` +
    `Trino must restart for it.${ours ? ` The gateway and other engines go by ${ours} instead.` : ''}`;
  return { type: typeOf(trinoName), appliesTo: 'trino', effect, trinoName, coordinatorOnly };
}
