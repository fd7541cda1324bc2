import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { admissionCost } from './admission.js';
import { compare, type Plan } from './compare.js';
import { openConsole } from './console.js';
import { startDatabase } from './database.js';
import { distinctWork } from './distinct.js';
import { duckDbResult } from './duckdb-result.js';
import { fileIndex } from './file-index.js';
import { STRATEGIES } from './hot-row/measure.js';
import { coldRows, hotRow } from './hot-row/scenarios.js';
import { idleClients } from './idle-clients.js';
import { MYSQL_POINT_READ, mysqlPointRead } from './mysql-point-read.js';
import { overload } from './overload.js';
import { planCache } from './plan-cache.js';
import { method, type Result, throughputTable } from './report.js';
import { SCENARIOS } from './scenarios.js';
import { SHARED_RESULT, sharedResult } from './shared-result.js';
import { SIDES } from './sides.js';
import { tenfold } from './tenfold.js';
import { trinoResult } from './trino-result.js';

const NAMES = [
  ...SCENARIOS.map(({ name }) => name),
  MYSQL_POINT_READ.name,
  'file-index',
  'cold-rows',
  'hot-row',
  'console',
  'plan-cache',
  'overload',
  SHARED_RESULT.name,
  'admission',
  'idle-clients',
  'distinct',
  'tenfold',
  'duckdb-result',
  'trino-result',
];

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

async function bench(names: readonly string[], plan: Plan): Promise<void> {
  const chosen = names.length > 0 ? names : NAMES;
  const scenarios = SCENARIOS.filter(({ name }) => chosen.includes(name));
  const postgres =
    scenarios.length > 0 ||
    ['overload', 'console', 'plan-cache', 'distinct', 'tenfold'].some((name) => chosen.includes(name))
      ? await startDatabase()
      : undefined;
  const results: Result[] = [];
  const tables: string[] = [];
  try {
    if (postgres) {
      for (const scenario of scenarios) results.push({ scenario, rounds: await compare(postgres, scenario, plan) });
      if (chosen.includes('console')) results.push(...(await openConsole(postgres, plan)));
      if (chosen.includes('plan-cache')) results.push(...(await planCache(postgres, plan)));
      if (chosen.includes('overload')) tables.push(await overload(postgres, plan));
      if (chosen.includes('distinct')) tables.push(await distinctWork(postgres));
      if (chosen.includes('tenfold')) tables.push(await tenfold(postgres, plan));
    }
    if (chosen.includes(MYSQL_POINT_READ.name)) results.push(await mysqlPointRead(plan));
    if (chosen.includes(SHARED_RESULT.name)) results.push(await sharedResult(plan));
    if (chosen.includes('file-index')) results.push(...(await fileIndex(plan)));
    if (chosen.includes('cold-rows')) results.push(...(await coldRows(plan)));
    if (chosen.includes('hot-row')) tables.push(await hotRow(plan));
    if (chosen.includes('idle-clients')) tables.push(await idleClients());
    if (chosen.includes('admission')) tables.push(admissionCost(plan));
    if (chosen.includes('duckdb-result')) tables.push(await duckDbResult(plan));
    if (chosen.includes('trino-result')) tables.push(await trinoResult(plan));
  } finally {
    // Minutes of finished scenarios are worth printing even when a later one fails.
    if (results.length > 0) tables.unshift(throughputTable(results, plan));
    const usedPgBouncer = chosen.includes('overload') || scenarios.some(({ peer }) => peer === 'PgBouncer');
    if (tables.length > 0) console.log([...tables, method(plan, postgres, usedPgBouncer)].join('\n\n'));
    await postgres?.stop();
  }
}

await new Command('npm run bench --')
  .description('Measures Sluice beside PgBouncer and a direct connection, on throwaway servers')
  .addArgument(new Argument('[scenario...]', 'all by default').choices(NAMES))
  .option('--rounds <n>', 'runs of each side', positive, 5)
  .option('--seconds <n>', 'length of a run', positive, 10)
  .option('--profile', "write the gateway's CPU profiles under .cache/profiles")
  .option('--clients <n,...>', 'for hot-row', (list) => list.split(',').map(positive), [1, 4, 8, 12, 64, 256])
  .addOption(new Option('--strategies <name...>', 'for hot-row').choices(STRATEGIES).default(STRATEGIES))
  .option('--chart <file>', "write hot-row's result as SVG")
  .addOption(
    new Option('--subject <side>', "what stands in Sluice's place: a peer against itself shows the noise")
      .choices(Object.keys(SIDES))
      .default('Sluice'),
  )
  .action(bench)
  .parseAsync()
  .catch((error: Error) => {
    console.error(error.message);
    process.exit(1);
  });
