import { readdirSync } from 'node:fs';
import { median } from '../../bench/figures.js';
import { residentMegabytes } from '../../bench/memory.js';
import type { Gateway } from '../support/gateway.js';
import type { Books } from './books.js';

const least = (values: number[]) => Math.min(...values);

/** Garbage comes and goes, so the heap's lowest point is the nearest to what is alive. */
const MEASURES = [
  { name: 'MB resident', sum: median, read: ({ pid }: Gateway) => residentMegabytes(pid) },
  { name: 'MB of heap', sum: least, read: heapMegabytes },
  { name: 'descriptors', sum: median, read: ({ pid }: Gateway) => readdirSync(`/proc/${pid}/fd`).length },
];

async function heapMegabytes({ host, httpPort }: Gateway): Promise<number> {
  const metrics = await (await fetch(`http://${host}:${httpPort}/metrics`)).text();
  return Number(/^sluice_process_heap_used_bytes (\d+)/m.exec(metrics)[1]) / 2 ** 20;
}

/** Samples a gateway. What it returns ends that, and compares the last quarter with the second: the first warms up. */
export function watchGrowth(gateway: Gateway, books: Books): () => Promise<string> {
  const taken: Promise<number[] | undefined>[] = [];
  // A sample that fails must not end the run before its writes have been checked.
  const takeSample = () =>
    Promise.all(MEASURES.map(async ({ read }) => read(gateway))).catch((error) => {
      books.violations.push(`a gateway's memory could not be read: ${error.message}`);
      return undefined;
    });
  const timer = setInterval(() => taken.push(takeSample()), 1000);
  return async () => {
    clearInterval(timer);
    const samples = (await Promise.all(taken)).filter((sample) => sample !== undefined);
    const parts = [0, 1, 2, 3].map((at) => samples.slice((samples.length * at) / 4, (samples.length * (at + 1)) / 4));
    return MEASURES.map(({ name, sum }, index) => {
      const quarters = parts.map((part) => Math.round(sum(part.map((sample) => sample[index]))));
      books.expect(quarters[3] <= 1.15 * quarters[1] + 25, () => `${name} grew: ${quarters.join(', ')}`);
      return `${quarters.join(', ')} ${name}`;
    }).join('; ');
  };
}
