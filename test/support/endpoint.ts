import pg from 'pg';

export interface Login {
  readonly user: string;
  readonly password: string;
  readonly database: string;
}

/** Something that speaks the PostgreSQL protocol on a loopback port: a server or a gateway. */
export class Endpoint {
  readonly host = '127.0.0.1';

  constructor(
    readonly port: number,
    /** An admin's, used where a caller names no other. */
    readonly login: Login,
  ) {}

  url(login: Partial<Login> = {}): string {
    const { user, password, database } = { ...this.login, ...login };
    const account = `${encodeURIComponent(user)}:${encodeURIComponent(password)}`;
    return `postgres://${account}@${this.host}:${this.port}/${encodeURIComponent(database)}`;
  }

  /** A node-postgres connection, which the caller ends. */
  async connect(config: pg.ClientConfig = {}): Promise<pg.Client> {
    const client = new pg.Client({ host: this.host, port: this.port, ...this.login, ...config });
    // A connection that dies while idle fails its next query, and should not crash the process before that.
    client.on('error', () => {});
    await client.connect();
    return client;
  }

  /** Runs SQL on a connection of its own, and gives the rows of the last statement. */
  async query<Row = pg.QueryResultRow>(sql: string, values?: unknown[], config?: pg.ClientConfig): Promise<Row[]> {
    const client = await this.connect(config);
    try {
      return [await client.query(sql, values)].flat().at(-1)?.rows ?? [];
    } finally {
      await client.end();
    }
  }
}
