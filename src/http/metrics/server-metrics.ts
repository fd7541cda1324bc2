import { ROLES, readServers, type ServerReading } from '../../catalog/tables/servers.js';
import { counter, type Family, gauge, type Labels, type Value } from './families.js';

function perServer(values: (reading: ServerReading, labels: Labels) => Value[]): Family['values'] {
  return ({ sources }): Value[] =>
    readServers(sources).flatMap((each) => values(each, { warehouse: each.warehouse, server: each.server.address }));
}

export const SERVER_METRICS: readonly Family[] = [
  gauge(
    'server_role',
    "1 for the role that one of a warehouse's several servers has.",
    perServer((reading, labels) => ROLES.map((role) => [{ ...labels, role }, Number(reading.role === role)])),
  ),
  gauge(
    'server_lag_seconds',
    'The most that a replica may be behind. Absent while that is unknown.',
    perServer(({ lagMs }, labels) => (lagMs === undefined ? [] : [[labels, lagMs / 1000]])),
  ),
  counter(
    'server_reads_total',
    'Reads that were sent to it as a replica.',
    perServer(({ server }, labels) => [[labels, server.totalReads]]),
  ),
];
