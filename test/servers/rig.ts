import { type Gateway, type GatewayOptions, startGateway } from '../support/gateway.js';
import { IS_MARIADB, startMysql, startMysqlReplica } from '../support/mysql-server.js';
import { MysqlTalker } from '../support/mysql-talker.js';
import { startPostgres, startStandby } from '../support/postgres.js';
import { ALICE } from '../support/stage.js';
import { eventually } from '../support/wait.js';
import { WireClient } from '../support/wire-client.js';

/** The run on MySQL 8 leaves out what the usual run has covered. */
export const ENGINES = IS_MARIADB ? (['postgres', 'mysql'] as const) : (['mysql'] as const);
export const OWN = 'warehouse.init_warehouse';

export const addressOf = ({ host, port }) => `${host}:${port}`;

/** A primary and its replicas. The view `here` has the port of the server that reads it. */
export async function startRig(engine: 'postgres' | 'mysql', replicaCount: number) {
  const isMysql = engine === 'mysql';
  const settings = isMysql ? { log_slave_updates: 'ON' } : { wal_keep_size: '128MB' };
  const primary = await (isMysql ? startMysql : startPostgres)({ settings });
  await primary.query(
    isMysql
      ? `CREATE USER alice IDENTIFIED BY '${ALICE.password}'; GRANT ALL ON app.* TO alice`
      : `CREATE USER alice PASSWORD '${ALICE.password}'; GRANT ALL ON SCHEMA public TO alice`,
  );
  await primary.query(
    `CREATE TABLE notes (id int PRIMARY KEY, n int); INSERT INTO notes VALUES (0, 0); CREATE TABLE others (n int)`,
    undefined,
    ALICE,
  );
  const startReplica = () => (isMysql ? startMysqlReplica : startStandby)(primary, { settings });
  const replicas = await Promise.all(Array.from({ length: replicaCount }, startReplica));
  const gateways: Gateway[] = [];
  const clients: WireClient[] = [];
  const front = (gateway) => (isMysql ? gateway.mysql : gateway);
  return {
    primary,
    replicas,
    front,
    async gateway(set: GatewayOptions['set'] = {}) {
      const own = { [`${OWN}.servers`]: replicas.map(addressOf).join(), [`${OWN}.check-interval`]: '50ms' };
      const gateway = await startGateway({ backend: primary, set: { ...own, ...set } });
      gateways.push(gateway);
      return gateway;
    },
    async connect(gateway: Gateway, login = ALICE): Promise<WireClient> {
      const client = await (isMysql ? MysqlTalker : WireClient).connect(front(gateway), { ...login });
      clients.push(client);
      return client;
    },
    /** In the order of the configuration. */
    async shows(gateway: Gateway, column: string, expected: unknown[]) {
      const admin = await this.connect(gateway, gateway.login);
      await eventually(async () => (await admin.query(`SELECT ${column} FROM sluice.servers`)).column, expected);
    },
    async stop() {
      for (const client of clients) client.vanish();
      await Promise.all([...gateways, primary, ...replicas].map((each) => each.stop()));
    },
  };
}
