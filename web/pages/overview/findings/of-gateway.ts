import type { Alert, Warehouse, Workload } from '../../../data/contract';
import { count } from '../../../lib/format';
import { busiest, type Finding, type Remedy } from './finding';

export function ofWarehouse({ name, state, held }: Warehouse): Finding | undefined {
  const about = { key: `warehouse ${name}`, warehouse: name };
  if (state === 'paused' || state === 'suspended') {
    const detail =
      state === 'paused'
        ? `It holds every statement until it is resumed: ${count(held)} so far.`
        : 'It refuses every statement until it is resumed.';
    return { ...about, tone: 'warn', headline: `Warehouse ${name} is ${state}`, detail, remedies: ['resume'] };
  }
  if (state === 'down') {
    const detail = 'The gateway cannot reach its server. Check the server, and the network to it.';
    return { ...about, tone: 'bad', headline: `Warehouse ${name} does not answer`, detail, remedies: ['failures'] };
  }
  return undefined;
}

function remediesFor({ kind, queue }: Alert): Remedy[] {
  if (kind === 'pool-exhausted') return ['limit', 'cancel', 'activity'];
  if (/lock|counter|redis/.test(kind)) return ['locks'];
  return queue === null ? [] : ['edit-queue', kind === 'queue-waiting' ? 'activity' : 'failures'];
}

export function ofAlert(alert: Alert, workloads: readonly Workload[]): Finding {
  const { kind, severity, warehouse, queue, message } = alert;
  const [, headline = message, detail = ''] = /^(.+?)\. (.*)$/s.exec(message) ?? [];
  const remedies = remediesFor(alert);
  return {
    key: `alert ${kind} ${warehouse} ${queue}`,
    tone: severity === 'critical' ? 'bad' : 'warn',
    headline,
    detail,
    warehouse,
    queue: queue ?? undefined,
    culprit: remedies.includes('limit') ? busiest(workloads.filter((each) => each.warehouse === warehouse)) : undefined,
    remedies,
  };
}
