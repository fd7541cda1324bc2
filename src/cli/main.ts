import { Command, Option } from 'commander';
import { MASK } from '../config/value-types.js';
import type { DiagnoseOptions } from './diagnose.js';
import { properties } from './properties.js';
import type { ReviewOptions } from './review.js';
import { addConfigFlags } from './serve-flags.js';
import { printable } from './terminal.js';
import type { TrinoConfigOptions } from './trino-config.js';
import { VERSION } from './version.js';

const program = new Command('sluice')
  .description('A workload gateway for SQL databases')
  .version(VERSION)
  .configureOutput({ outputError: (message, write): void => write(hideValues(message)) });

// Most commands are imported on use, so that none waits for another's modules to load.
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

program
  .command('trino-config')
  .description('write the etc folders of a Trino cluster from the configuration')
  .argument('<dir>', 'where to write them')
  .option('--config <file>', 'a .properties file')
  .option('--workers <n>', 'workers besides the coordinator', '2')
  .option('--force', 'replace files that were edited, keeping each as FILE.edited')
  .action(async (dir: string, options: TrinoConfigOptions) =>
    (await import('./trino-config.js')).trinoConfig(dir, options),
  );

program
  .command('diagnose')
  .description("report a server's lock waits: how many, behind whom, and what to do")
  .requiredOption('--backend <url>', 'postgres://user:password@host:port/db or mysql://…')
  .option('--watch', 'report again and again, until interrupted')
  .option('--interval <duration>', 'the pause between the reports of --watch (default: 2s)')
  .option('--redact-literals', "leave values and rows' keys out")
  .addOption(formatOption())
  .action(async (options: DiagnoseOptions) => (await import('./diagnose.js')).diagnose(options));

program
  .command('review')
  .description('find hot rows in SQL text; exits 1 on findings and 2 on bad input')
  .argument('[files...]', 'SQL files; none, or -, reads standard input')
  .addOption(
    new Option('--dialect <dialect>', 'how to read the SQL').choices(['auto', 'postgres', 'mysql']).default('auto'),
  )
  .addOption(formatOption())
  // A mistyped option must not pass for a finding.
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : 2))
  .action(async (files: string[], options: ReviewOptions) => {
    process.exitCode = await (await import('./review.js')).review(files, options);
  });

program.parseAsync().catch((error: unknown) => {
  const message = error instanceof Error ? error.message : String(error);
  const lines = message.split('\n').map((line) => `sluice: ${printable(line)}\n`);
  // A start that failed half-way may have left listeners open, which would keep the process alive.
  process.stderr.write(lines.join(''), () => process.exit(1));
});

function formatOption(): Option {
  return new Option('--format <format>', 'the form of the output').choices(['text', 'json']).default('text');
}

/** Commander quotes the arguments that it does not understand, and a URL or NAME=VALUE may hold a password. */
function hideValues(message: string): string {
  return message.replace(/(:\/\/|(?<!<name)=)[^\n]*?('?)$/gm, `$1${MASK}$2`);
}
