import type { Connection } from 'mysql2/promise';
import { expect } from 'vitest';
import type { MysqlEndpoint } from './mysql-endpoint.js';
import type { Startup } from './wire-client.js';

/** The outcome of a statement, with every value as text. `code` is MySQL's error number. */
export interface Said {
  readonly code?: string;
  readonly errorText?: string;
  readonly rows: (string | null)[][];
  readonly column: (string | null | undefined)[];
}

/** A mysql2 connection with the methods of `WireClient` that stories for both protocols use. */
export class MysqlTalker {
  private constructor(
    private readonly endpoint: MysqlEndpoint,
    readonly connection: Connection,
  ) {}

  static async connect(endpoint: MysqlEndpoint, { application_name, ...login }: Startup = {}): Promise<MysqlTalker> {
    const connectAttributes = application_name ? { program_name: application_name } : {};
    const options = { ...login, connectAttributes, multipleStatements: true, rowsAsArray: true, dateStrings: true };
    return new MysqlTalker(endpoint, await endpoint.connect(options));
  }

  get pid(): number {
    return this.connection.threadId;
  }

  query(sql: string): Promise<Said> {
    return hear(this.connection.query(sql));
  }

  /** As a prepared statement. `$1` stands for `?`. */
  extended(sql: string, values: string[] = []): Promise<Said> {
    return hear(this.connection.execute(sql.replace(/\$\d+/g, '?'), values));
  }

  async ok(...texts: string[]): Promise<Said> {
    let said: Said = { rows: [], column: [] };
    for (const sql of texts) {
      said = await this.query(sql);
      expect(said.errorText, sql.slice(0, 200)).toBeUndefined();
    }
    return said;
  }

  async value(sql: string): Promise<string | null | undefined> {
    return (await this.ok(sql)).column[0];
  }

  async error(sql: string): Promise<string | undefined> {
    return (await this.query(sql)).code;
  }

  async cancel(): Promise<void> {
    await this.endpoint.query(`KILL QUERY ${this.pid}`);
  }

  vanish(): void {
    this.connection.connection.stream.destroy();
  }
}

async function hear(reply): Promise<Said> {
  try {
    const [result, fields] = await reply;
    const isSeveral = fields?.some((field) => field === undefined || Array.isArray(field));
    const last = isSeveral ? result.at(-1) : result;
    const rows = Array.isArray(last) ? last.map((row) => row.map((value) => value?.toString() ?? null)) : [];
    return { code: undefined, errorText: undefined, rows, column: rows.map((row) => row[0]) };
  } catch (error) {
    return { code: String(error.errno ?? error.code), errorText: error.message, rows: [], column: [] };
  }
}
