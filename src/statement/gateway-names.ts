import { SESSION_PROPERTIES } from '../config/session-properties.js';
import type { TableName } from './plan.js';

const SYSTEM_TABLES: ReadonlyMap<string | undefined, readonly string[]> = new Map([
  [undefined, ['hg_stat_activity']],
  ['hologres', ['hg_query_queues', 'hg_classifiers', 'hg_warehouses', 'hg_query_log']],
  [
    'sluice',
    [
      'queues',
      'pools',
      'digests',
      'properties',
      'query_log_status',
      'serverless',
      'watched_digests',
      'elastic_plans',
      'memory',
      'user_warehouses',
      'hot_rows',
      'counters',
      'counter_failures',
      'lock_waits',
      'alerts',
      'advice',
      'maintenance',
      'servers',
      'gateways',
      'cluster_activity',
      'cluster_queues',
      'cluster_pools',
      'cluster_digests',
      'cluster_serverless',
      'cluster_hot_rows',
      'cluster_maintenance',
    ],
  ],
]);

const PROCEDURES: ReadonlySet<string> = new Set([
  'hg_create_query_queue',
  'hg_drop_query_queue',
  'hg_clear_query_queue',
  'hg_set_query_queue_property',
  'hg_remove_query_queue_property',
  'hg_create_classifier',
  'hg_drop_classifier',
  'hg_set_classifier_property',
  'hg_remove_classifier_property',
  'hg_set_classifier_rule_condition_value',
  'hg_remove_classifier_rule_condition_value',
  'hg_remove_classifier_rule_condition',
  'hg_set_default_warehouse',
  'hg_set_user_default_warehouse',
  'hg_suspend_warehouse',
  'hg_resume_warehouse',
  'hg_alter_warehouse',
]);

const SCHEMA_PROCEDURES: ReadonlySet<string> = new Set([
  'explain',
  'pause',
  'resume',
  'set_elastic_plan',
  'set_counter_strategy',
  'resolve_counter_failure',
  'run_maintenance',
  'set_primary',
]);

export function isSystemTable({ schema, name }: TableName): boolean {
  return SYSTEM_TABLES.get(schema)?.includes(name) ?? false;
}

export function isGatewayProcedure({ schema, name }: TableName): boolean {
  return schema === undefined ? PROCEDURES.has(name) : schema === 'sluice';
}

/** For servers where `sluice` may be a user's own database, whose other procedures are the user's. */
export function isKnownGatewayProcedure({ schema, name }: TableName): boolean {
  return schema === undefined ? PROCEDURES.has(name) : schema === 'sluice' && SCHEMA_PROCEDURES.has(name);
}

export function isGatewayFunction({ schema, name }: TableName): boolean {
  return schema === undefined && name === 'hg_version';
}

/** A dotted name is an application's own setting, whatever it starts with. */
export function isGatewaySetting(name: string): boolean {
  return (name.startsWith('hg_') && !name.includes('.')) || SESSION_PROPERTIES.has(name);
}
