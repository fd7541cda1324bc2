import { expect } from 'vitest';
import { ALICE, POOL_SIZE, useStack } from '../../support/mysql/stack.js';
import type { Stage } from '../../support/mysql/stage.js';
import { IS_MARIADB } from '../../support/mysql-server.js';
import { companion } from '../../support/mysql-template.js';
import { locate, MARIADB, SYSBENCH } from '../../support/programs.js';
import { runProgram } from '../../support/run-program.js';
import { scratchFile } from '../../support/scratch.js';

const stack = useStack({ mysql: { settings: { local_infile: 1 } }, set: { [POOL_SIZE]: 2 } });
const { sameAsDirect, throughGateway } = stack;

/** The arguments that every run of a client starts with. MySQL's own ask for the server's key only if told to. */
function loginOf({ endpoint }: Stage, isOfMysql = !IS_MARIADB, { user, password } = ALICE): string[] {
  const place = ['--no-defaults', '--protocol=tcp', '-h', endpoint.host, '-P', `${endpoint.port}`];
  return [...place, '-u', user, `-p${password}`, ...(isOfMysql ? ['--get-server-public-key'] : [])];
}

const script = (database: string): string => `
  SELECT name FROM items WHERE id = 2;
  INSERT INTO notes (n) VALUES (1), (2); SELECT last_insert_id(), row_count();
  SELECT 1 / 0;
  \\C latin1
  SELECT @@character_set_client;
  USE information_schema
  SELECT database();
  USE ${database}
  DELIMITER //
  CREATE PROCEDURE two() BEGIN SELECT 'one'; SELECT 'two'; END//
  DELIMITER ;
  CALL two();
  LOAD DATA LOCAL INFILE '${scratchFile('numbers', '3\n4\n')}' INTO TABLE notes (n);
  BEGIN; DELETE FROM notes; ROLLBACK;
  SELECT sum(n) FROM notes;`;
const PRINTED = [
  'item 2',
  '1\t2',
  'NULL',
  'Warning (Code 1365): Division by 0',
  'latin1',
  'information_schema',
  'one',
  'two',
  '10',
  '',
];

// MariaDB's client is tried on both servers.
for (const name of IS_MARIADB ? ['mariadb'] : ['mariadb', 'mysql']) {
  const program = (): string => (name === 'mysql' ? stack.server.bin(name) : companion(locate(MARIADB), name));

  sameAsDirect(`the ${name} program runs a script`, async (stage) => {
    const args = [...loginOf(stage, name === 'mysql'), '-N', '--show-warnings', '--local-infile', stage.database];
    expect((await runProgram(program(), args, script(stage.database))).split('\n')).toEqual(PRINTED);
    expect(await runProgram(program(), [...args, '-e', 'status'])).toMatch(/Current user:\s+alice@.*Uptime:/s);
    await expect(runProgram(program(), args, 'SELECT * FROM absent')).rejects.toThrow('ERROR 1146 (42S02)');
  });

  throughGateway(`the ${name} program reads the gateway's own answers`, async (stage) => {
    // On MySQL this is also the admin's first login, which needs the full exchange.
    const args = [...loginOf(stage, name === 'mysql', stage.endpoint.login), '-N', stage.database];
    const output = await runProgram(
      program(),
      args,
      `CALL hg_create_query_queue('of_${name}', 3);
       SELECT property_value FROM hologres.hg_query_queues WHERE query_queue_name = 'of_${name}' AND property_key = 'max_concurrency';
       EXPLAIN SELECT * FROM items;`,
    );
    expect(output).toMatch(/^3\n.*\tQuery Queue: init_warehouse\.default_queue; Query Digest: \w{32}\n$/);
  });
}

throughGateway('mysqldump gives the same dump as directly, and it restores', async (stage) => {
  const { a, database, direct } = stage;
  const { server } = stack;
  await a.ok(`CREATE TABLE odd (id int PRIMARY KEY, b blob, t text CHARACTER SET latin1, at timestamp NULL);
    INSERT INTO odd VALUES (1, x'00275c0a', 'é;', '2024-02-29 12:00:00'), (2, NULL, '/*! */', NULL);
    CREATE VIEW cheap AS SELECT id FROM items WHERE stock > 0;
    CREATE FUNCTION twice(n int) RETURNS int DETERMINISTIC BEGIN RETURN n * 2; END;
    CREATE TRIGGER doubled BEFORE INSERT ON notes FOR EACH ROW BEGIN SET NEW.n = twice(NEW.n); END;
    INSERT INTO notes (n) SELECT a.id FROM items a, items b, items c`);
  const options = [
    '--routines',
    '--no-tablespaces',
    '--skip-comments',
    ...(IS_MARIADB ? [] : ['--set-gtid-purged=OFF']),
  ];
  const dump = (endpoint: Stage['endpoint'], ...args: string[]) =>
    runProgram(server.bin('mysqldump'), [...loginOf({ ...stage, endpoint }), ...options, ...args]);

  const expected = await dump(server, database);
  expect(await dump(stage.endpoint, database)).toBe(expected);
  expect(await dump(stage.endpoint, '--single-transaction', database)).toBe(expected);

  const copy = `${database}_copy`;
  await direct.ok(`CREATE DATABASE ${copy}`);
  await runProgram(server.bin('mysql'), [...loginOf(stage), copy], expected);
  expect(await dump(server, copy)).toBe(expected);
});

throughGateway(
  'sysbench runs oltp_read_write with more threads than connections',
  async ({ endpoint, database, direct }) => {
    const args = [
      ...['oltp_read_write', '--db-driver=mysql', `--mysql-host=${endpoint.host}`, `--mysql-port=${endpoint.port}`],
      ...[`--mysql-user=${ALICE.user}`, `--mysql-password=${ALICE.password}`, `--mysql-db=${database}`],
      ...['--table-size=1000', '--threads=4', '--events=100', '--time=0'],
    ];
    const sysbench = (...more: string[]) => runProgram(locate(SYSBENCH), [...args, ...more]);
    await sysbench('prepare');
    for (const mode of ['auto', 'disable']) {
      expect(await sysbench(`--db-ps-mode=${mode}`, 'run')).toMatch(/transactions: +100 .*reconnects: +0 /s);
    }
    expect(await direct.value('SELECT count(*) FROM sbtest1')).toBe('1000');
    await sysbench('cleanup');
  },
);
