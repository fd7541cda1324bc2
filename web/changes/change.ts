import type { Call, RequestOf } from '../data/contract';

type ChangeRoute = 'POST /api/calls' | 'PUT /api/digests/:digest/queue' | 'PUT /api/counters/strategy';
export type Change = { [Name in ChangeRoute]: { route: Name; parts: RequestOf<Name> } }[ChangeRoute];

export const call = (procedure: string, ...values: Call['arguments']): Call => ({ procedure, arguments: values });

export function callsOn(warehouse: string, calls: Call[]): Change | undefined {
  return calls.length > 0 ? { route: 'POST /api/calls', parts: { body: { warehouse, calls } } } : undefined;
}
