/** One answered operation on a counter. `step` gives the value after it, or undefined if its answer rules this one out. */
export interface Event {
  readonly sentAt: number;
  readonly answeredAt: number;
  step(value: number): number | undefined;
}

/** Whether the events can be put in an order that keeps to real time and explains every answer. At most 30. */
export function hasSerialOrder(events: readonly Event[], start: number): boolean {
  const deadEnds = new Set<string>();
  function explains(done: number, value: number): boolean {
    const left = events.filter((_, index) => !(done & (1 << index)));
    if (left.length === 0) return true;
    if (deadEnds.has(`${done} ${value}`)) return false;
    const firstAnswer = Math.min(...left.map(({ answeredAt }) => answeredAt));
    for (const event of left.filter(({ sentAt }) => sentAt < firstAnswer)) {
      const next = event.step(value);
      if (next !== undefined && explains(done | (1 << events.indexOf(event)), next)) return true;
    }
    deadEnds.add(`${done} ${value}`);
    return false;
  }
  return explains(0, start);
}
