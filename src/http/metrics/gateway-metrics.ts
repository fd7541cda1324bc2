import { performance } from 'node:perf_hooks';
import { SHORTCUT_KINDS } from '../../catalog/shortcuts.js';
import { counter, type Family, gauge, perWarehouseBy, single, type Value } from './families.js';

// The library's own process metrics are left out: they keep a 10 ms timer and watch every garbage collection.
export const GATEWAY_METRICS: readonly Family[] = [
  gauge('build_info', 'Always 1, with the version.', ({ sources }) => [[{ version: sources.version }, 1]]),
  gauge('alerts', 'Alerts that the console shows. Absent when there is none.', ({ monitor }) => {
    const counts = new Map<string, Value>();
    for (const { kind, warehouse } of monitor.alerts(true)) {
      const key = `${kind} ${warehouse}`;
      counts.set(key, [{ warehouse: warehouse ?? '', kind }, (counts.get(key)?.[1] ?? 0) + 1]);
    }
    return counts.values();
  }),
  counter(
    'shortcuts_total',
    'Finished statements that were spared work, by the feature that spared it.',
    perWarehouseBy('kind', SHORTCUT_KINDS, (name, kind, { statistics }) => statistics.shortcuts.get(name)?.[kind] ?? 0),
  ),
  gauge(
    'cluster_gateways',
    'Gateways in the cluster, as this one last knew it. 1 for a gateway that works alone.',
    single(({ sources }) => sources.cluster?.membership.place.size ?? 1),
  ),
  counter(
    'query_log_written_total',
    'Entries written to the query log.',
    single(({ sources }) => sources.queryLog.written),
  ),
  counter(
    'query_log_dropped_total',
    'Entries that the disk did not take.',
    single(({ sources }) => sources.queryLog.dropped),
  ),
  counter(
    'http_failed_logins_total',
    'Refused logins to the console and the API.',
    single(({ monitor }) => monitor.failedLogins),
  ),
  counter(
    'event_loop_busy_seconds_total',
    'Time that the thread which relays statements was busy.',
    single(() => performance.eventLoopUtilization().active / 1000),
  ),
  counter(
    'process_cpu_seconds_total',
    'CPU time of all threads.',
    single(() => {
      const { user, system } = process.cpuUsage();
      return (user + system) / 1e6;
    }),
  ),
  gauge(
    'process_resident_memory_bytes',
    'Resident memory.',
    single(() => process.memoryUsage.rss()),
  ),
  gauge(
    'process_heap_used_bytes',
    'JavaScript objects and buffers, including those that await garbage collection.',
    single(() => {
      const { heapUsed, arrayBuffers } = process.memoryUsage();
      return heapUsed + arrayBuffers;
    }),
  ),
  gauge(
    'process_start_time_seconds',
    'When the gateway started, since 1970.',
    single(() => performance.timeOrigin / 1000),
  ),
];
