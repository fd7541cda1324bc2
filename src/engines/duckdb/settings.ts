import { GatewayError, SqlError } from '../../errors.js';
import { definitionOf, SETTINGS, type SettingDefinition } from './setting-definitions.js';

const MAX_SETTINGS = 1000;
const MAX_VALUE_LENGTH = 65_536;

/** One client's settings. As in PostgreSQL, a rollback undoes SET, and SET LOCAL ends with the transaction. */
export class Settings {
  private readonly atLogin = new Map<string, string>();
  private values = new Map<string, string>();
  private readonly local = new Map<string, string>();
  private beforeTransaction: Map<string, string> | undefined;
  private reportedCache: ReadonlyMap<string, string> | undefined;

  constructor(user: string, startup: ReadonlyMap<string, string>) {
    this.atLogin.set('session_authorization', user);
    for (const [name, value] of startup) this.atLogin.set(name.toLowerCase(), checked(name, value));
  }

  /** Undefined: it is neither a known setting nor one that the client has made. */
  find(name: string): string | undefined {
    const key = name.toLowerCase();
    if (key === 'transaction_read_only') return this.local.get(key) ?? this.find('default_transaction_read_only');
    return this.local.get(key) ?? this.values.get(key) ?? this.atLogin.get(key) ?? SETTINGS.get(key)?.initial;
  }

  get(name: string): string {
    const value = this.find(name);
    if (value === undefined) throw unrecognized(name);
    return value;
  }

  get reported(): ReadonlyMap<string, string> {
    this.reportedCache ??= new Map(
      [...SETTINGS.values()].filter(({ reported }) => reported).map(({ name }) => [name, this.get(name)]),
    );
    return this.reportedCache;
  }

  /** Equal for equal settings. */
  get key(): string {
    return JSON.stringify([...new Map([...this.atLogin, ...this.values, ...this.local])].sort());
  }

  /** An undefined value is the one that the client logged in with. */
  set(name: string, value: string | undefined, local: boolean): void {
    const key = name.toLowerCase();
    const next = value === undefined ? (this.atLogin.get(key) ?? settable(name).initial) : checked(name, value);
    if (this.values.size + this.local.size >= MAX_SETTINGS && this.find(key) === undefined) {
      throw new GatewayError('limit-exceeded', `a session may hold ${MAX_SETTINGS} settings`);
    }
    if (!local && !key.startsWith('transaction_')) {
      this.local.delete(key);
      this.values.set(key, next);
    } else if (this.beforeTransaction !== undefined) this.local.set(key, next);
    this.reportedCache = undefined;
  }

  resetAll(): void {
    for (const key of [...this.values.keys(), ...this.local.keys()]) {
      if (!key.startsWith('transaction_')) this.set(key, undefined, false);
    }
  }

  begin(): void {
    if (this.beforeTransaction !== undefined) return;
    this.beforeTransaction = new Map(this.values);
    this.local.set('transaction_read_only', this.get('transaction_read_only'));
  }

  end(committed: boolean): void {
    if (!committed) this.values = this.beforeTransaction ?? this.values;
    this.beforeTransaction = undefined;
    this.local.clear();
    this.reportedCache = undefined;
  }
}

function unrecognized(name: string): SqlError {
  const hint = "DuckDB's own settings are shared by all clients, and are fixed. SHOW ALL lists those of a session.";
  return new SqlError('42704', `unrecognized configuration parameter "${name}"`, { hint });
}

function settable(name: string): SettingDefinition {
  const definition = definitionOf(name);
  if (definition === undefined) throw unrecognized(name);
  if (definition.check === undefined) throw new SqlError('55P02', `parameter "${name}" cannot be changed`);
  return definition;
}

function checked(name: string, value: string): string {
  if (value.length > MAX_VALUE_LENGTH) {
    throw new GatewayError('limit-exceeded', `a setting may hold ${MAX_VALUE_LENGTH} characters`);
  }
  const definition = settable(name);
  return definition.check?.(value, definition.name) ?? value;
}
