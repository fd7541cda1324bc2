import { Command } from 'commander';
import { MASK } from '../config/value-types.js';
import { properties } from './properties.js';
import { addConfigFlags } from './serve-flags.js';
import { VERSION } from './version.js';

const program = new Command('sluice')
  .description('A workload gateway for SQL databases')
  .version(VERSION)
  .configureOutput({ outputError: (message, write): void => write(hideValues(message)) });

// `serve` and `check` are imported on use, so that the other commands do not wait for native modules to load.
const serveCommand = program.command('serve').description('run the gateway');
const configSource = addConfigFlags(serveCommand);
serveCommand.action(async () => (await import('./serve.js')).serve(configSource()));

program
  .command('demo')
  .description('run the gateway with sample data, and a load to watch in the console')
  .option('--port <n>', 'port for PostgreSQL clients')
  .option('--mysql-port <n>', 'accepted as for serve; the demo has no MySQL warehouse')
  .option('--http-port <n>', 'port for the console')
  .action(async (ports) => (await import('./demo.js')).demo(ports));

program
  .command('check')
  .description('validate a configuration and say what each line will do')
  .argument('<file>', 'a .properties file')
  .action(async (file: string) => (await import('./check.js')).check(file));

program
  .command('properties')
  .description('print the property reference')
  .argument('[word]', 'only the properties that mention this word')
  .action((word?: string) => properties(word));

try {
  await program.parseAsync();
} catch (error) {
  const message = error instanceof Error ? error.message : String(error);
  // A start that failed half-way may have left listeners open, which would keep the process alive.
  process.stderr.write(`${message.replace(/^/gm, 'sluice: ')}\n`, () => process.exit(1));
}

/** Commander quotes the arguments that it does not understand, and a URL or NAME=VALUE may hold a password. */
function hideValues(message: string): string {
  return message.replace(/(:\/\/|(?<!<name)=)[^\n]*?('?)$/gm, `$1${MASK}$2`);
}
