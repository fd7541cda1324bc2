import { spawnSync } from 'node:child_process';

/** Runs a step of the set-up and exits if it fails. Its output goes to standard error, leaving ours to the product. */
export function run(command, args) {
  const { status, error } = spawnSync(command, args, { stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`${[command, ...args].join(' ')} failed${error ? `: ${error.message}` : ''}`);
  process.exit(status ?? 1);
}
