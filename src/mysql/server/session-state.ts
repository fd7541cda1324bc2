/** Besides the database, these decide what a statement's text means. */
const PARSING = ['character_set_client', 'collation_connection', 'sql_mode'];

/** What a client carries from one connection to the next. */
export class SessionState {
  /** Equal for equal states. */
  readonly key: string;
  /** Equal where a text is prepared alike. */
  readonly parsingKey: string;

  /** `variables`: those that have been set since the login, as SQL literals. */
  constructor(
    readonly database: string,
    readonly multiStatements: boolean,
    readonly variables: ReadonlyMap<string, string> = new Map(),
  ) {
    this.key = JSON.stringify([database, multiStatements, [...variables].sort()]);
    this.parsingKey = JSON.stringify([database, PARSING.map((name) => variables.get(name))]);
  }

  with({
    database = this.database,
    multiStatements = this.multiStatements,
    variables = this.variables,
  }: Partial<SessionState>): SessionState {
    return new SessionState(database, multiStatements, variables);
  }

  /** This state, reading texts as `other` does. */
  parsingAs(other: SessionState): SessionState {
    const own = [...this.variables].filter(([name]) => !PARSING.includes(name));
    const borrowed = [...other.variables].filter(([name]) => PARSING.includes(name));
    return this.with({ database: other.database, variables: new Map([...own, ...borrowed]) });
  }

  /** The value of a variable whose values are plain words. */
  wordsOf(name: string): string | undefined {
    const literal = this.variables.get(name);
    return literal === undefined || literal === 'DEFAULT' ? undefined : (/^'(.*)'$/.exec(literal)?.[1] ?? '');
  }
}
