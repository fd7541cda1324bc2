import type { ClientActivity } from '../../catalog/activity.js';
import { ClientSettings } from '../../catalog/client-settings.js';
import { cite } from '../../catalog/text.js';
import type { Gateway } from '../../gateway/gateway.js';
import { type Connection, connect, type Origin } from '../connection/connect.js';
import { APPLICATION_NAME } from '../connection/driver.js';
import { defaultDatabase } from '../login/logins.js';
import type { Pass } from '../login/pass.js';
import { refusalOf } from '../login/refusals.js';
import { ApiError } from './api-error.js';

/** The account behind a request. To the catalog it is an idle client, so it needs no server to read or change things. */
export class Caller implements ClientActivity {
  readonly pid = 0;
  readonly serverPid = undefined;
  readonly state = 'idle';
  readonly run = undefined;
  readonly settings = new ClientSettings();
  readonly facts: ClientActivity['facts'];
  readonly address: string;
  readonly isAdmin: boolean;
  readonly engine: ClientActivity['engine'];
  private readonly request = new AbortController();

  constructor(
    private readonly gateway: Gateway,
    readonly pass: Pass,
    private readonly origin: Origin,
  ) {
    const { warehouse, user, database, isAdmin, engine } = pass.account;
    this.facts = { warehouse, user, database, applicationName: APPLICATION_NAME };
    this.address = origin.address;
    this.isAdmin = isAdmin;
    this.engine = engine;
  }

  /** Aborted when the HTTP client has gone. */
  get signal(): AbortSignal {
    return this.request.signal;
  }

  worksOn(): boolean {
    return false;
  }

  async cancel(): Promise<void> {
    this.terminate();
  }

  terminate(): void {
    this.request.abort(new ApiError(400, 'the request was given up'));
  }

  /** The warehouse that the request names, which must exist, or else the caller's own. */
  warehouse(name: string = this.facts.warehouse): string {
    if (this.gateway.config().warehouses.has(name)) return name;
    throw new ApiError(404, `warehouse ${cite(name)} does not exist`, { field: 'warehouse' });
  }

  /** A filter for the warehouse that the request names, if it names one. */
  within(name: string | undefined): (item: { readonly warehouse: string }) => boolean {
    const wanted = name === undefined ? undefined : this.warehouse(name);
    return ({ warehouse }): boolean => warehouse === (wanted ?? warehouse);
  }

  /** Opens a real session as this account. */
  async connect(place: { warehouse?: string | undefined; database?: string | undefined }): Promise<Connection> {
    const { gateway } = this;
    const { credentials } = this.pass;
    const warehouse = this.warehouse(place.warehouse);
    const backend =
      warehouse === credentials.warehouse ? undefined : gateway.config().warehouses.get(warehouse)?.backend;
    const database = place.database ?? (backend ? defaultDatabase(backend) : credentials.database);
    try {
      return await connect(gateway, { ...credentials, warehouse, database }, this.origin);
    } catch (error) {
      const refusal = refusalOf(error, 400);
      if (!(refusal instanceof ApiError) || refusal.status !== 401) throw refusal;
      // The session itself is still good, so this is no 401.
      throw new ApiError(403, refusal.message, { ...refusal.notes, field: backend ? 'warehouse' : 'database' });
    }
  }
}
