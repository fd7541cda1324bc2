import type { Viewer } from '../../cluster/topics.js';
import type { Sources } from '../sources.js';
import { POOLS, STAT_ACTIVITY } from './activity.js';
import { SERVERLESS_SLOTS } from './big-queries.js';
import { HOT_ROWS } from './hot-rows.js';
import { MAINTENANCE } from './maintenance.js';
import { DIGESTS, QUEUES } from './statistics.js';
import { type Columns, defineTable, type RecordOf, type Table } from './table.js';

/** The tables that show one gateway, by the names of those that show them all. */
const GATHERED: Readonly<Record<string, Table>> = {
  cluster_activity: STAT_ACTIVITY,
  cluster_queues: QUEUES,
  cluster_pools: POOLS,
  cluster_digests: DIGESTS,
  cluster_serverless: SERVERLESS_SLOTS,
  cluster_hot_rows: HOT_ROWS,
  cluster_maintenance: MAINTENANCE,
};

export function ownRows(name: string, sources: Sources, viewer: Viewer): object[] {
  return [...(GATHERED[name]?.rows?.(sources, viewer) ?? [])];
}

function gathered([name, { columns }]: [string, Table]): Table {
  return {
    schema: 'sluice',
    name,
    columns: { gateway: 'text', ...columns },
    async gather(sources, { isAdmin, facts }, warn): Promise<RecordOf<Columns>[]> {
      const viewer = { isAdmin, facts };
      const own = { gateway: sources.config().cluster.gatewayName, value: ownRows(name, sources, viewer) };
      const { answers = [], gap } = (await sources.cluster?.bus.ask('rows', { table: name, viewer })) ?? {};
      if (gap !== undefined) warn(`sluice.${name} is incomplete: ${gap}`);
      return [own, ...answers].flatMap(({ gateway, value }) => value.map((row) => ({ gateway, ...row })));
    },
  };
}

export interface GatewayRow {
  readonly id: string | undefined;
  readonly gateway: string;
  readonly version: string;
  readonly is_this: boolean;
  readonly runs_maintenance: boolean;
  /** `alone`, `joined`, `without Redis`, or `unknown` for the others meanwhile. */
  readonly state: string;
  readonly joined_at: string | undefined;
  readonly seen_at: string | undefined;
}

export function gatewayRows({ cluster, config, version }: Sources): GatewayRow[] {
  const { members = [], id: ownId, outage } = cluster?.membership ?? {};
  if (members.length === 0) {
    const runs_maintenance = cluster?.isLeader ?? true;
    const state = cluster ? 'without Redis' : 'alone';
    const gateway = config().cluster.gatewayName;
    return [
      { id: ownId, gateway, version, is_this: true, runs_maintenance, state, joined_at: undefined, seen_at: undefined },
    ];
  }
  return members.map((member, rank) => ({
    id: member.id,
    gateway: member.name,
    version: member.version,
    is_this: member.id === ownId,
    runs_maintenance: member.id === ownId ? cluster?.isLeader === true : rank === 0,
    state: outage ? (member.id === ownId ? 'without Redis' : 'unknown') : 'joined',
    joined_at: new Date(member.joinedAt).toISOString(),
    seen_at: new Date(member.seenAt).toISOString(),
  }));
}

const GATEWAYS = defineTable({
  schema: 'sluice',
  name: 'gateways',
  columns: {
    gateway: 'text',
    version: 'text',
    is_this: 'boolean',
    runs_maintenance: 'boolean',
    state: 'text',
    joined_at: 'timestamptz',
    seen_at: 'timestamptz',
  },
  rows: gatewayRows,
});

export const CLUSTER_TABLES: readonly Table[] = [GATEWAYS, ...Object.entries(GATHERED).map(gathered)];
