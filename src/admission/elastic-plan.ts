/** Extra slots for part of each day. Times are `HH:MM`, and a plan that ends before it starts spans midnight. */
export interface ElasticPlan {
  readonly start: string;
  readonly end: string;
  readonly extraSlots: number;
  readonly timeZone: string;
}

/** Throws a RangeError for an unknown time zone. */
export function timeOfDay(epochMs: number, timeZone: string): string {
  return new Date(epochMs).toLocaleTimeString('en-GB', { timeZone, hour: '2-digit', minute: '2-digit' });
}

export function isInForce({ start, end, timeZone }: ElasticPlan, epochMs: number): boolean {
  const now = timeOfDay(epochMs, timeZone);
  return start < end ? start <= now && now < end : start <= now || now < end;
}

/** Where plans overlap, the largest applies. */
export function extraSlotsAt(plans: readonly ElasticPlan[], epochMs: number): number {
  return Math.max(0, ...plans.filter((plan) => isInForce(plan, epochMs)).map((plan) => plan.extraSlots));
}
