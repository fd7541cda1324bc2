import { bundleSluice } from './bundle.js';
import { MYSQL_SERVER, mysqlTemplate } from './mysql-template.js';
import { templateDataDir } from './postgres-template.js';
import { findOrInstall, MARIADB, POSTGRES, PSYCOPG, PYMYSQL, REDIS, SYSBENCH } from './programs.js';

/** Installs what is missing once, before test files run side by side. */
export default async function setup(): Promise<void> {
  if (process.env.SLUICE_TEST_UNBUNDLED !== '1') process.env.SLUICE_TEST_BUNDLE = await bundleSluice();
  await templateDataDir(findOrInstall(POSTGRES));
  await mysqlTemplate(findOrInstall(MYSQL_SERVER));
  for (const program of [PSYCOPG, MARIADB, PYMYSQL, REDIS, SYSBENCH]) findOrInstall(program);
}
