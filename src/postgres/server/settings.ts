/** These decide which table or function a name means, and who may see it. */
const NAME_RESOLVING = ['search_path', 'role', 'session_authorization'];

/** The session settings that differ from the account's defaults, by lower-case name, one character per byte. */
export class Settings {
  static readonly NONE: Settings = new Settings(new Map());

  /** Equal for equal settings. */
  readonly key: string;
  private catalogSettings: Settings | undefined;

  constructor(readonly values: ReadonlyMap<string, string>) {
    this.key = [...values]
      .map(([name, value]) => `${name}\0${value}`)
      .sort()
      .join('\0');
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
