import fc from 'fast-check';
import { expect, test } from 'vitest';
import { NO_DEFINITIONS } from '../../src/admission/definitions.js';
import { queue, setUp } from './support.js';

const limit = fc.integer({ min: -1, max: 4 });
const properties = fc.record({
  max_concurrency: limit,
  max_queue_size: limit,
  queue_timeout_ms: fc.constantFrom(-1, 0, 300, 7000),
});
const step = fc.oneof(
  { weight: 6, arbitrary: fc.record({ ask: fc.record({ inTransaction: fc.boolean(), brief: fc.boolean() }) }) },
  { weight: 3, arbitrary: fc.record({ release: fc.nat() }) },
  { weight: 2, arbitrary: fc.record({ advance: fc.constantFrom(1, 299, 700, 5000) }) },
  { weight: 1, arbitrary: fc.record({ define: properties }) },
  { weight: 1, arbitrary: fc.record({ clear: fc.boolean() }) },
);
const bound = (value) => (value === -1 ? Number.POSITIVE_INFINITY : value);

test('no limit is exceeded, no slot leaks and no waiter is forgotten', () => {
  const story = fc.property(properties, fc.array(step, { maxLength: 80, size: 'max' }), (initial, steps) => {
    let limits = initial;
    const { admission, ask, clock, faults } = setUp(queue('q', limits));
    const all = [];
    const inState = (state) => all.filter(({ ticket }) => ticket.state === state);
    for (const step of steps) {
      const ranBefore = new Set(inState('running'));
      if ('ask' in step) {
        const { inTransaction, brief } = step.ask;
        const ticket = ask({ inTransaction, onDecided: (decided) => brief && decided.release() });
        expect(ticket.heard).toEqual([]);
        all.push({ ticket, inTransaction, since: clock.time, waited: ticket.state === 'waiting' });
      } else if ('release' in step) all[step.release % all.length]?.ticket.release();
      else if ('advance' in step) clock.advance(step.advance);
      else if ('define' in step) {
        limits = step.define;
        admission.define({ ...NO_DEFINITIONS, queues: [queue('q', limits)] });
      } else if (step.clear) admission.clear('w', 'q');
      clock.advance(0);

      const [running, waiting] = [inState('running'), inState('waiting')];
      expect(admission.queue('w', 'q').queue.activity()).toMatchObject({
        running: running.length,
        waiting: waiting.length,
      });
      const admitted = running.filter((entry) => !ranBefore.has(entry) && !entry.inTransaction);
      if (admitted.length > 0) {
        const withinLimit = running.filter((entry) => ranBefore.has(entry) || !entry.inTransaction);
        expect(withinLimit.length).toBeLessThanOrEqual(bound(limits.max_concurrency));
        if (waiting.length > 0) expect(all.indexOf(admitted.at(-1))).toBeLessThan(all.indexOf(waiting[0]));
      }
      if (waiting.length > 0) expect(running.length).toBeGreaterThanOrEqual(bound(limits.max_concurrency));
      expect(waiting.filter((entry) => !entry.inTransaction).length).toBeLessThanOrEqual(bound(limits.max_queue_size));
      for (const { since, inTransaction, ticket } of waiting) {
        expect(clock.time - since).toBeLessThan(Math.min(bound(limits.queue_timeout_ms), inTransaction ? 1000 : 1e9));
        expect(ticket.heard).toHaveLength(clock.time - since >= 5000 ? 1 : 0);
      }
      for (const { ticket, waited } of [...running, ...inState('refused')]) {
        expect(ticket.heard.filter((word) => word === ticket.state)).toHaveLength(waited ? 1 : 0);
      }
    }
    for (const { ticket } of all) ticket.release();
    expect(admission.queue('w', 'q').queue.activity()).toMatchObject({ running: 0, waiting: 0 });
    expect([clock.timers.size, faults]).toEqual([0, []]);
  });
  fc.assert(story, { seed: 2, numRuns: 80 });
});
