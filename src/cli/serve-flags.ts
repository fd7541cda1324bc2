import { type Command, Option } from 'commander';
import { FIRST_WAREHOUSE } from '../config/config.js';
import { ConfigError, type ConfigSource } from '../config/load.js';

const FLAGS = [
  [
    '--backend <url>',
    `warehouse.${FIRST_WAREHOUSE}.url`,
    'postgres://user:password@host:port/db, mysql://…, trino://… or duckdb:FILE',
  ],
  ['--serverless <url>', 'serverless.url', 'a server with the same data, for big queries'],
  ['--host <address>', 'host', 'address to listen on'],
  ['--port <n>', 'port', 'port for PostgreSQL clients'],
  ['--mysql-port <n>', 'mysql-port', 'port for MySQL and MariaDB clients'],
  ['--http-port <n>', 'http-port', 'port for HTTP'],
  ['--data-dir <dir>', 'data-dir', 'where definitions, the query log and the embedded database are kept'],
] as const;

/** Gives a command the flags that make up a configuration. Call the result once they have been parsed. */
export function addConfigFlags(command: Command): () => ConfigSource {
  const overrides: [name: string, value: string][] = [];
  command.option('--config <file>', 'a .properties file; the other flags beat it');
  for (const [flag, property, help] of FLAGS) {
    command.addOption(new Option(flag, help).argParser((value) => overrides.push([property, value])));
  }
  command.option('--set <name=value>', 'set any property; may be repeated', (text) => overrides.push(splitSet(text)));
  return () => ({ file: command.opts().config, overrides });
}

function splitSet(text: string): [name: string, value: string] {
  const [, name = '', value] = /^\s*([\w.-]*)\s*(?:=(.*))?/s.exec(text) ?? [];
  if (name === '' || value === undefined) throw new ConfigError([`command line: --set ${name}: must be NAME=VALUE`]);
  return [name, value];
}
