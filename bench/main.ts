import { Argument, Command, InvalidArgumentError, Option } from 'commander';
import { compare, type Plan } from './compare.js';
import { startDatabase } from './database.js';
import { type Result, report } from './report.js';
import { SCENARIOS } from './scenarios.js';
import { SIDES } from './sides.js';

function positive(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number, 1 or more.');
  return Number(text);
}

async function bench(names: readonly string[], plan: Plan): Promise<void> {
  const postgres = await startDatabase();
  const results: Result[] = [];
  try {
    for (const scenario of SCENARIOS.filter(({ name }) => names.length === 0 || names.includes(name))) {
      results.push({ scenario, rounds: await compare(postgres, scenario, plan) });
    }
  } finally {
    // Minutes of finished scenarios are worth printing even when a later one fails.
    if (results.length > 0) console.log(report(results, plan, postgres));
    await postgres.stop();
  }
}

await new Command('npm run bench --')
  .description('Measures Sluice beside PgBouncer and a direct connection, on a throwaway PostgreSQL')
  .addArgument(new Argument('[scenario...]', 'all by default').choices(SCENARIOS.map(({ name }) => name)))
  .option('--rounds <n>', 'runs of each side', positive, 5)
  .option('--seconds <n>', 'length of a run', positive, 10)
  .option('--profile', "write the gateway's CPU profiles under .cache/profiles")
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
