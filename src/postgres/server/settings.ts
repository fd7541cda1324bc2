/** These decide which table or function a name means, and who may see it. */
const NAME_RESOLVING = ['search_path', 'role', 'session_authorization'];

const NOTHING: ReadonlyMap<string, string> = new Map();

/** The session settings that differ from the account's defaults, by lower-case name, one character per byte. */
export class Settings {
  static readonly NONE: Settings = new Settings(new Map());

  /** Equal for equal settings. */
  readonly key: string;
  /** The same for those that are supplied. */
  readonly suppliedKey: string;
  /** The same for those of them that the planner reads. */
  readonly planKey: string;
  private catalogSettings: Settings | undefined;

  /** `supplied`: those of the values that come from engine properties, and not from a client. */
  constructor(
    readonly values: ReadonlyMap<string, string>,
    readonly supplied: ReadonlyMap<string, string> = NOTHING,
  ) {
    this.suppliedKey = keyOf([...supplied]);
    this.planKey = keyOf([...supplied].filter(([name]) => name !== 'temp_file_limit'));
    this.key = supplied.size === 0 ? keyOf([...values]) : `${keyOf([...values])}\0\0${this.suppliedKey}`;
  }

  /**
   * Parts what a session was found to have into the client's own settings, and those with what is still supplied.
   * `before` and `ownBefore` are the same two as they were set up. `chosen` are names that the client has surely set.
   */
  divide(before: Settings, ownBefore: Settings, chosen: ReadonlySet<string> | undefined): [Settings, Settings] {
    const supplied = new Map(
      [...before.supplied].filter(([name, value]) => this.values.get(name) === value && !chosen?.has(name)),
    );
    if (supplied.size === 0) return [this, this];
    const own = new Map(this.values);
    for (const name of supplied.keys()) {
      const capped = ownBefore.values.get(name);
      if (capped === undefined) own.delete(name);
      else own.set(name, capped);
    }
    return [new Settings(own), new Settings(this.values, supplied)];
  }

  /** What the gateway's own catalog queries run under on this client's behalf. */
  get forCatalog(): Settings {
    this.catalogSettings ??= new Settings(
      new Map([
        ...[...this.values].filter(([name]) => NAME_RESOLVING.includes(name)),
        ['application_name', 'sluice'],
        ['client_encoding', 'UTF8'],
        ['default_transaction_isolation', 'read committed'],
        // With many tables the catalog query looks costly enough to compile, which takes far longer than to run it.
        ['jit', 'off'],
        ['statement_timeout', '5s'],
      ]),
    );
    return this.catalogSettings;
  }
}

function keyOf(entries: [string, string][]): string {
  return entries
    .map(([name, value]) => `${name}\0${value}`)
    .sort()
    .join('\0');
}
