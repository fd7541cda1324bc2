/** The names in a server's config.properties beyond the gateway's own, as openLooKeng and Trino 434 have them. */

/** A name that ends in `*` stands for all that start so. */
const names = (list: string): readonly string[] => list.trim().split(/\s+/);

export function isAmong(name: string, list: readonly string[]): boolean {
  return list.some((each) => (each.endsWith('*') ? name.startsWith(each.slice(0, -1)) : name === each));
}

/** What Trino would not start with, by the reason. */
export const LEFT_OUT: Readonly<Record<string, readonly string[]>> = {
  "it belongs to openLooKeng's state store and multiple coordinators, which Trino lacks": names(`
    hetu.multiple-coordinator.* hetu.multi-coordinator.enabled hetu.embedded-state-store.* hetu.query-submit-timeout
    hetu.state-update-interval hetu.state-fetch-interval hetu.state-expire-time hetu.seed-store.*`),
  "it belongs to openLooKeng's web interface; the gateway has its own console": names(`
    hetu.queryeditor-ui.* hetu.query-history.* hetu.queryhistory.* hetu.collectionsql.*`),
  'it belongs to a feature of openLooKeng that neither Sluice nor Trino has': names(`
    hetu.data.center.* hetu.internal.* hetu.execution.* hetu.heuristicindex.filter.cache.autoload-default
    catalog.dynamic-enabled catalog.share.* catalog.local.* catalog.valid-file-suffixes catalog.max-file-*
    catalog.scanner-interval cte-materialization-* cube.* optimizer.enable-star-tree-index implicit-conversion
    security.password.decryption-type security.key.* security.share.* extension_execution_planner_*
    external-functions* function-namespace.config-dir function-running-thread-pool-size max-function-running-time-*
    query-resource-tracking query_recovery_enabled query.max-suspended-queries query.suspend-query-enabled
    query-no-resource-retry-count failure-detection-protocol`),
  'it is a path on the old server. If Trino needs the line, put trino.config. before it': names(`
    plugin.dir plugin.config-dir catalog.config-dir http-server.log.path log.path`),
  'trino-config takes the place for the output of tasks from hetu.experimental.snapshot.profile': names(`
    exchange-filesystem-* exchange.base-directories exchange.direct-serialization-* exchange.encryption-enabled
    exchange.file-listing-parallelism exchange.max-output-partition-count exchange.max-page-storage-size
    exchange.sink-* exchange.source-concurrent-readers`),
  'Trino has no property of that name': names(`
    adaptive-partial-aggregation.min-rows arrayagg.implementation concurrent-lifespans-per-task datasources
    deprecated.legacy-char-to-varchar-coercion deprecated.legacy-date-timestamp-to-varchar-coercion
    deprecated.legacy-map-subscript distributed-index-joins-enabled distributed-joins-enabled dynamic-filtering-*
    dynamic-schedule-for-grouped-execution experimental.enable-execution-plan-cache
    experimental.inner-join-spill-filter-enabled experimental.iterative-optimizer-enabled
    experimental.prioritize-larger-spilts-memory-revoke experimental.reserved-pool-*
    experimental.revocable-memory-selection-threshold experimental.spill-build-for-outer-join-enabled
    experimental.spill-direct-serde-enabled experimental.spill-non-blocking-orderby
    experimental.spill-prefetch-read-pages experimental.spill-use-kryo-serialization
    experimental.work-processor-pipelines fast-inequality-joins fault-tolerant-execution-min-task-split-count
    fault-tolerant-execution-partition-count fault-tolerant-execution-preserve-* fault-tolerant-execution-target-*
    grouped-execution-enabled hetu.version histogram.implementation http.client.* internal-communication.kerberos.*
    internal-communication.wire.* jmx.rmiserver.hostname list-built-in-functions-only maven.repo.*
    multimapagg.implementation node.launcher-log-file node.server-log-file node-scheduler.allocator-type
    node-scheduler.max-pending-splits-per-node-* optimizer.optimize-top-n-ranking-number optimizer.push-limit-*
    optimizer.push-table-through-subquery optimizer.skip-attaching-stats-with-plan
    optimizer.skip-non-applicable-rules-enabled optimizer.sort-based-aggregation-enabled
    optimizer.transform-self-join-* optimizer.unwrap-casts optimizer.use-mark-distinct
    parse-decimal-literals-as-double plugin.bundles presto.version query.initial-hash-partitions query.max-age
    query.remote-task.min-error-duration redistribute-writes-type sort.prcnt-drivers-for-partial-aggr sql.parser.*
    task.max-memory task.shard.max-threads task.verbose-stats task-retry-attempts-overall writer-min-size`),
};

/** These open ports, check clients or steer workers. A worker would not start with most of them. */
export const COORDINATOR_ONLY = names(`
  access-control.config-files event-listener.config-files event.max-output-stage-size failure-detector.*
  http-server.authentication.* http-server.https.* http-server.log.path http-server.process-forwarded
  http.authentication.* http.server.authentication.* jmx.rmiregistry.port jmx.rmiserver.port
  password-authenticator.config-files scheduler.http-client.* transaction.idle-check-interval transaction.idle-timeout
  transaction.max-finishing-concurrency web-ui.*`);

/** Trino has these without `experimental.` in front. */
export const NO_LONGER_EXPERIMENTAL = names(`
  enable-dynamic-filtering enable-stats-calculator filter-and-project-min-output-page-row-count
  filter-and-project-min-output-page-size iterative-optimizer-timeout memory-revoking-target memory-revoking-threshold`);

/** The same in both servers, and known to every node. */
export const HANDED_ON = names(`
  adaptive-partial-aggregation.enabled adaptive-partial-aggregation.unique-rows-ratio-threshold
  analyzer.max-grouping-sets catalog.disabled-catalogs catalog.management colocated-joins-enabled
  compiler.expression-cache-size cpu-cost-weight distributed-sort driver.max-page-partitioning-buffer-size
  enable-dynamic-filtering enable-forced-exchange-below-group-id exchange.acknowledge-pages
  exchange.compression-enabled exchange.deduplication-buffer-size exchange.http-client.* exchange.max-error-duration
  exchange.page-buffer-client.max-callback-threads fault-tolerant-execution-* http-server.accept-queue-size
  http-server.http.enabled http-server.log.* http-server.max-request-header-size http-server.max-response-header-size
  http-server.threads.* http.include-exception-in-response internal-communication.* jmx.base-name
  join-max-broadcast-table-size log.max-size log.max-total-size max-tasks-waiting-for-node-per-stage
  memory-cost-weight network-cost-weight node-scheduler.optimized-local-scheduling
  optimizer.default-filter-factor-enabled optimizer.enable-intermediate-aggregations
  optimizer.filter-conjunction-independence-factor optimizer.force-single-node-output
  optimizer.ignore-stats-calculator-failures optimizer.join-multi-clause-independence-factor
  optimizer.join-partitioned-build-min-row-count optimizer.optimize-mixed-distinct-aggregations
  optimizer.predicate-pushdown-use-table-properties optimizer.prefer-partial-aggregation
  optimizer.rewrite-filtering-semi-join-to-inner-join optimizer.skip-redundant-sort optimizer.use-exact-partitioning
  pages-index.eager-compaction-enabled protocol.v1.alternate-header-name query-manager.required-workers*
  query.client.timeout query.execution-policy query.low-memory-killer.* query.manager-executor-pool-size
  query.max-concurrent-queries query.max-cpu-time query.max-execution-time query.max-history query.max-length
  query.max-planning-time query.max-queued-queries query.max-run-time query.max-stage-count query.min-expire-age
  query.min-schedule-split-batch-size query.remote-task.max-callback-threads query.remote-task.max-error-duration
  query.schedule-split-batch-size query.stage-count-warning-threshold retry-delay-scale-factor retry-initial-delay
  retry-max-delay scale-writers shutdown.grace-period spatial-joins-enabled sql.default-catalog sql.default-schema
  sql.forced-session-time-zone sql.path task.client.timeout task.cpu-timer-enabled task.info.max-age
  task.initial-splits-per-node task.level-time-multiplier task.max-drivers-per-task task.max-index-memory
  task.max-local-exchange-buffer-size task.min-drivers-per-task task.per-operator-cpu-timer-enabled
  task.share-index-loading task.split-concurrency-adjustment-interval task.statistics-cpu-timer-enabled
  task.status-refresh-max-wait task.task-notification-threads task.task-yield-threads warning-collector.max-warnings`);
