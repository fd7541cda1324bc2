import { Status } from '../protocol/codes.js';

/** Besides the database, these decide what a statement's text means, or MySQL builds them into a prepared one. */
const PARSING = [
  'block_encryption_mode',
  'character_set_client',
  'character_set_collations',
  'collation_connection',
  'default_collation_for_utf8mb4',
  'default_week_format',
  'div_precision_increment',
  'group_concat_max_len',
  'lc_time_names',
  'old_mode',
  'sql_auto_is_null',
  'sql_mode',
  'time_zone',
];

/** What a client carries from one connection to the next. */
export class SessionState {
  /** Equal for equal states. */
  readonly key: string;
  /** Equal where a text is prepared alike. */
  readonly parsingKey: string;

  /** `variables`: `autocommit` and those that have been set since the login, as SQL literals. */
  constructor(
    readonly database: string,
    readonly multiStatements: boolean,
    readonly variables: ReadonlyMap<string, string> = new Map(),
  ) {
    this.key = JSON.stringify([database, multiStatements, [...variables].sort()]);
    this.parsingKey = JSON.stringify([database, PARSING.map((name) => variables.get(name))]);
  }

  /**
   * How a session with these flags begins. `autocommit` is always named: if the server's default has changed since a
   * client's login, a connection that followed it would leave that client's writes uncommitted.
   */
  static atStart(database: string, multiStatements: boolean, status: number): SessionState {
    return new SessionState(
      database,
      multiStatements,
      new Map([['autocommit', status & Status.Autocommit ? '1' : '0']]),
    );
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
