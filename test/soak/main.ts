import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import { Dice } from '../support/dice.js';
import setUp from '../support/global-setup.js';
import { auditLeaks, auditWrites, within } from './audit.js';
import { Books } from './books.js';
import { FAULTS } from './faults.js';
import { watchGrowth } from './growth.js';
import { Worker } from './worker.js';
import { type Engine, startWorld, type World } from './world.js';

const WORKERS_EACH = 4;
const RECOVER_WITHIN_MS = 45_000;
const FULL_DISK = /ENOSPC|EFBIG|No space left|File too large/;

const { minutes, seed, only } = new Command('npm run soak --')
  .description('Runs mixed load through three gateways under faults, and checks what became of it')
  .option('--minutes <n>', 'each fault comes at least once, however short', Number, 30)
  .option('--seed <text>', 'decides the faults and the work of each client', '1')
  .option('--only <text>', 'the faults whose name has this', '')
  .parse()
  .opts();

function startWorkers(world: World, books: Books): Worker[] {
  return Object.keys(world.gateways).flatMap((gateway) =>
    (['postgres', 'mysql', ...(gateway === 'lone' ? ['duckdb'] : [])] as Engine[]).flatMap((engine) =>
      Array.from(
        { length: WORKERS_EACH },
        (_, index) =>
          new Worker(`${gateway} ${engine} ${seed.replace(/\W/g, '')}.${index}`, gateway, engine, world, books),
      ),
    ),
  );
}

async function haveRecovered(workers: readonly Worker[], books: Books, from: string): Promise<void> {
  const goals = workers.map(({ steps }) => steps + 15);
  const stuck = () => workers.filter(({ steps }, index) => steps < goals[index]).map(({ name }) => name);
  books.expect(await within(RECOVER_WITHIN_MS, () => stuck().length === 0), () => `after "${from}", stuck: ${stuck()}`);
}

async function soak(world: World, books: Books): Promise<void> {
  const dice = new Dice(seed);
  const workers = startWorkers(world, books);
  await haveRecovered(workers, books, 'the start');
  const judgeGrowth = watchGrowth(world.gateways.steady, books);
  const start = Date.now();
  const names = Object.keys(FAULTS).filter((name) => name.includes(only));
  const due: string[] = [];
  let faults = 0;
  for (; books.violations.length === 0 && (faults < names.length || Date.now() - start < minutes * 60_000); faults++) {
    if (due.length === 0) due.push(...dice.shuffled(names));
    const name = due.pop();
    // Now and then a fault outlasts the gateway's timeouts.
    const holdMs = faults >= names.length && dice.below(8) === 0 ? 12_000 : 500 + dice.below(2500);
    console.log(`${Math.round((Date.now() - start) / 1000)} s: ${name}, for ${holdMs} ms`);
    const mend = await FAULTS[name](world, workers, new Dice(`${seed} ${faults}`));
    await sleep(holdMs);
    await mend();
    await haveRecovered(workers, books, name);
  }
  const growth = await judgeGrowth();
  await Promise.all(workers.map((worker) => worker.stop()));
  await auditWrites(world, books);
  await auditLeaks(world, books);
  console.log(`\n${faults} faults, ${books.statements} statements. By quarter: ${growth}.`);
}

await setUp();
const books = new Books();
const world = await startWorld();
await soak(world, books).catch((error) => books.violations.push(error.stack));
for (const [name, gateway] of Object.entries(world.gateways)) {
  for (const fault of gateway.takeFaults()) books.expect(FULL_DISK.test(fault), () => `${name}: ${fault}`);
}
await world.stop();
const fates = Object.values(books.tokens).flat();
const total = (fate) =>
  [...books.increments.values()].reduce((sum, counts) => sum + counts[fate], 0) +
  fates.filter((each) => each === fate).length;
console.log(`Writes: ${['acknowledged', 'refused', 'unknown'].map((fate) => `${total(fate)} ${fate}`).join(', ')}.`);
console.log(`The disks were ${world.disks.lone.isMounted ? 'filled' : 'limited by prlimit'}. Errors that clients got:`);
for (const [error, count] of [...books.errors].sort((a, b) => b[1] - a[1]))
  console.log(`${String(count).padStart(8)}  ${error}`);
console.log(
  books.violations.length === 0 ? '\nThe soak passed.' : `\nViolations:\n${books.violations.slice(0, 40).join('\n')}`,
);
process.exit(books.violations.length === 0 ? 0 : 1);
