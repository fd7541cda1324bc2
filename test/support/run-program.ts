import { execFile } from 'node:child_process';
import { promisify } from 'node:util';

/** Gives the program's standard output, and fails with its standard error unless it exits with 0. */
export async function runProgram(file: string, args: readonly string[], input = ''): Promise<string> {
  const env = Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(PG|MYSQL_|MARIADB_)/.test(name)));
  const running = promisify(execFile)(file, args, { env, timeout: 50_000, maxBuffer: 64 << 20 });
  // A program that does not read its input may be gone before the write.
  running.child.stdin?.on('error', () => {}).end(input);
  return (await running).stdout;
}
