import { execFileSync, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const PROJECT_DIR = fileURLToPath(new URL('../..', import.meta.url));
export const CACHE_DIR = join(PROJECT_DIR, '.cache');
export const IS_ROOT = process.getuid?.() === 0;

/** A program that the tests need, and the packages that bring it. */
export interface Program {
  readonly name: string;
  readonly debian: readonly string[];
  readonly conda: readonly string[];
  /** Looks on the machine, and in the `bin` folder that a conda-forge install would fill. */
  find(condaBin: string): string | undefined;
}

export function onPath(name: string): string[] {
  const candidates = (process.env.PATH ?? '').split(delimiter).map((dir) => join(dir, name));
  return candidates.filter((file) => existsSync(file));
}

/** The `bin` folders of `parent`'s versioned children, newest first. */
function versionedBins(parent: string, prefix = ''): string[] {
  if (!existsSync(parent)) return [];
  return readdirSync(parent)
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, 'bin'));
}

/** Found as the folder that holds the server and its client programs. */
export const POSTGRES: Program = {
  name: 'postgresql',
  debian: ['postgresql'],
  conda: ['postgresql'],
  find: (condaBin) =>
    [
      ...onPath('postgres').map((file) => dirname(realpathSync(file))),
      ...versionedBins('/usr/lib/postgresql'),
      ...onPath('pg_config').map((file) => spawnSync(file, ['--bindir'], { encoding: 'utf8' }).stdout.trim()),
      ...versionedBins('/opt/homebrew/opt', 'postgresql'),
      ...versionedBins('/usr/local/opt', 'postgresql'),
      condaBin,
    ].find((dir) => ['postgres', 'initdb', 'pg_ctl', 'psql', 'pgbench'].every((name) => existsSync(join(dir, name)))),
};

/** Found as the server program. */
export const MARIADB: Program = {
  name: 'mariadb',
  debian: ['mariadb-server', 'mariadb-client'],
  conda: [],
  find: () => [...onPath('mariadbd'), '/usr/sbin/mariadbd'].find((file) => existsSync(file)),
};

/** Found as the server program. Only conda-forge's is used, since a `mysqld` on the machine may well be MariaDB. */
export const MYSQL_8: Program = {
  name: 'mysql8',
  debian: [],
  conda: ['mysql-server=8.4', 'mysql-client=8.4'],
  find: (condaBin) => [join(condaBin, 'mysqld')].find((file) => existsSync(file)),
};

/** Found as the server program. */
export const REDIS: Program = {
  name: 'redis',
  debian: ['redis-server'],
  conda: ['redis-server'],
  find: (condaBin) => [...onPath('redis-server'), join(condaBin, 'redis-server')].find((file) => existsSync(file)),
};

export const SYSBENCH: Program = {
  name: 'sysbench',
  debian: ['sysbench'],
  conda: [],
  find: () => onPath('sysbench')[0],
};

/** Found as a Python interpreter that can import it. */
function pythonModule(name: string): Program {
  return {
    name,
    debian: [`python3-${name}`],
    conda: ['python', name],
    find: (condaBin) =>
      ['/usr/bin/python3', ...onPath('python3'), join(condaBin, 'python3')].find(
        (python) => spawnSync(python, ['-c', `import ${name}`]).status === 0,
      ),
  };
}

export const PSYCOPG = pythonModule('psycopg');
export const PYMYSQL = pythonModule('pymysql');

const condaPrefix = (program: Program): string => join(CACHE_DIR, 'conda', program.name);
const find = (program: Program): string | undefined => program.find(join(condaPrefix(program), 'bin'));

function install(command: string, args: readonly string[]): void {
  console.error(`Running ${command} ${args.join(' ')}`);
  spawnSync(command, args, { stdio: ['ignore', 2, 2], env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } });
}

/** Finds the program, or fails saying what to install. */
export function locate(program: Program): string {
  const found = find(program);
  if (found) return found;
  const ways = [
    program.debian.length > 0 && `install it with "apt-get install ${program.debian.join(' ')}" or the like`,
    program.conda.length > 0 && 'put micromamba on PATH and it will be installed from conda-forge into .cache/',
  ];
  throw new Error(`The tests need ${program.name}: ${ways.filter(Boolean).join(', or ')}.`);
}

/** Installs the program if it is missing. Not safe to run in parallel: call it once, before the tests start. */
export function findOrInstall(program: Program): string {
  if (!find(program) && program.debian.length > 0 && IS_ROOT && onPath('apt-get').length > 0) {
    install('apt-get', ['update', '-qq']);
    install('apt-get', ['install', '-y', '-qq', '--no-install-recommends', ...program.debian]);
  }
  if (!find(program) && program.conda.length > 0 && onPath('micromamba').length > 0) {
    const place = ['-r', join(CACHE_DIR, 'micromamba'), '-p', condaPrefix(program)];
    install('micromamba', [
      'create',
      '-y',
      '-q',
      ...place,
      '--override-channels',
      '-c',
      'conda-forge',
      ...program.conda,
    ]);
  }
  return locate(program);
}

/** Spawn options for servers that refuse to run as root. */
export function unprivileged(): { uid?: number; gid?: number } {
  if (!IS_ROOT) return {};
  const id = (flag: string): number => Number(execFileSync('id', [flag, 'nobody'], { encoding: 'utf8' }));
  return { uid: id('-u'), gid: id('-g') };
}
