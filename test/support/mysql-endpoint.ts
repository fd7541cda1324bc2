import mysql from 'mysql2/promise';
import type { Login } from './endpoint.js';

/** Something that speaks the MySQL protocol on a loopback port: a server or a gateway. */
export class MysqlEndpoint {
  readonly host = '127.0.0.1';

  constructor(
    readonly port: number,
    /** An admin's, used where a caller names no other. */
    readonly login: Login,
  ) {}

  url(login: Partial<Login> = {}): string {
    const { user, password, database } = { ...this.login, ...login };
    const account = `${encodeURIComponent(user)}:${encodeURIComponent(password)}`;
    return `mysql://${account}@${this.host}:${this.port}/${encodeURIComponent(database)}`;
  }

  /** A mysql2 connection, which the caller ends. */
  async connect(config: mysql.ConnectionOptions = {}): Promise<mysql.Connection> {
    const client = await mysql.createConnection({
      host: this.host,
      port: this.port,
      allowPublicKeyRetrieval: true,
      ...this.login,
      ...config,
    });
    // A connection that dies while idle fails its next query, and should not crash the process before that.
    client.on('error', () => {});
    return client;
  }

  /** Runs SQL on a connection of its own, and gives the rows of the last statement. */
  async query<Row = mysql.RowDataPacket>(
    sql: string,
    values?: unknown[],
    config?: mysql.ConnectionOptions,
  ): Promise<Row[]> {
    const client = await this.connect({ multipleStatements: true, ...config });
    try {
      const [result, fields] = await client.query({ sql, values });
      // With several results, each has a list of columns or none.
      const isSeveral = fields?.some((field) => field === undefined || Array.isArray(field));
      const last = isSeveral ? (result as unknown[]).at(-1) : result;
      return Array.isArray(last) ? last : [];
    } finally {
      await client.end();
    }
  }
}
