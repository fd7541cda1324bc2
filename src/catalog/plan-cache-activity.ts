/** Why a statement that the plan cache could take went to the server as its client wrote it. */
export const RELAY_REASONS = ['learning', 'unusual_value', 'partitions', 'unfit', 'retried'] as const;
export type RelayReason = (typeof RELAY_REASONS)[number];

export interface PlanCacheActivity {
  readonly statements: number;
  readonly evicted: number;
  readonly relayed: Readonly<Record<RelayReason, number>>;
}
