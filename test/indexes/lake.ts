import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll } from 'vitest';
import { type Gateway, type GatewayOptions, startGateway } from '../support/gateway.js';
import type { Reply } from '../support/reply.js';
import { scratch } from '../support/scratch.js';
import { WireClient } from '../support/wire-client.js';

export const ENABLED = 'hetu.heuristicindex.filter.enabled';

export const indexRows = ({ column }: Reply): string[] => column.map(String).filter((row) => row.startsWith('Index '));

/** A gateway with a folder for Parquet files, a client that uses the indexes, and one that has switched them off. */
export class Lake {
  private readonly scratch = scratch();
  readonly dir = this.scratch.dir;
  readonly files = join(this.dir, 'files');
  gateway!: Gateway;
  on!: WireClient;
  off!: WireClient;

  /** Ends the gateway that ran before, as a crash would. The data directory stays. */
  async start(set: GatewayOptions['set'] = {}, configFile?: string): Promise<void> {
    await this.gateway?.stop();
    mkdirSync(this.files, { recursive: true });
    this.gateway = await startGateway({
      dataDir: join(this.dir, 'data'),
      set: { 'embedded.allowed-directories': this.files, ...(configFile ? {} : { [ENABLED]: true }), ...set },
      configFile,
    });
    this.on = await WireClient.connect(this.gateway);
    this.off = await WireClient.connect(this.gateway);
    await this.off.ok('SET SESSION heuristicindex_filter_enabled = false');
  }

  async stop(): Promise<void> {
    await this.gateway?.stop();
    await this.scratch.remove();
  }

  /** Returns the file's whole path. */
  async write(file: string, query: string): Promise<string> {
    const path = join(this.files, file);
    mkdirSync(join(path, '..'), { recursive: true });
    await this.off.ok(`COPY (${query}) TO '${path.replaceAll("'", "''")}' (FORMAT parquet)`);
    return path;
  }

  /** A view of files 0.parquet, 1.parquet…, each with ten rising ids, two colours and one day. */
  async view(name: string, files = 4): Promise<void> {
    for (let file = 0; file < files; file++) await this.write(`${name}/${file}.parquet`, rowsOf(file));
    await this.on.ok(`CREATE VIEW ${name} AS SELECT * FROM read_parquet('${this.files}/${name}/*.parquet')`);
  }

  async explain(sql: string, client = this.on): Promise<string[]> {
    return indexRows(await client.ok(`EXPLAIN ${sql}`));
  }

  async status(index: string): Promise<Record<string, string | null>> {
    const reply = await this.on.ok(`SHOW INDEX ${index}`);
    const names = reply.all('RowDescription')[0]?.map((field) => String(field).split(' ')[0]) ?? [];
    return Object.fromEntries(names.map((name, at) => [name, reply.rows[0]?.[at]]));
  }

  async metric(name: string): Promise<number> {
    const text = await (await fetch(`http://${this.gateway.host}:${this.gateway.httpPort}/metrics`)).text();
    return Number(new RegExp(`^sluice_${name}\\{.*\\} (\\S+)$`, 'm').exec(text)?.[1]);
  }
}

export const rowsOf = (file: number): string => `
  SELECT range + ${10 * file} AS id, ['red', 'shade ${file}'][1 + range % 2] AS colour, DATE '2024-01-01' + ${file} AS day
  FROM range(10)`;

export function useLake(set?: GatewayOptions['set']): Lake {
  const lake = new Lake();
  beforeAll(() => lake.start(set));
  afterAll(() => lake.stop());
  return lake;
}
