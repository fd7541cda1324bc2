import type { StatementFacts, TableName } from '../statement/plan.js';
import { fold, formatTablePattern, parseTablePattern, unquote } from './table-pattern.js';
import type { ClientFacts } from './ticket.js';

export interface Subject {
  readonly facts: StatementFacts;
  readonly client: ClientFacts;
  readonly tags: readonly string[];
}

export interface Condition {
  /** What the outcome depends on, which decides how it can be cached. Table conditions also read the database. */
  readonly scope: 'client' | 'statement' | 'tags';
  /** Completes "it must be …". */
  readonly expects: string;
  /** The one spelling in which a value is stored, or undefined if nothing could ever match it. */
  canonical(value: string): string | undefined;
  /** Whether the subject has one of these canonical values. */
  compile(values: readonly string[]): (subject: Subject) => boolean;
  /** What the subject has, for explaining a mismatch. */
  observed(subject: Subject): readonly string[];
}

type Spelling = Pick<Condition, 'expects' | 'canonical'>;

function exact(scope: Condition['scope'], spelling: Spelling, observed: Condition['observed']): Condition {
  return {
    scope,
    ...spelling,
    observed,
    compile(values: readonly string[]): (subject: Subject) => boolean {
      const wanted = new Set(values);
      return (subject): boolean => observed(subject).some((value) => wanted.has(value));
    },
  };
}

function spelling(expects: string, canonical: Condition['canonical']): Spelling {
  return { expects, canonical };
}

function oneOf(...choices: string[]): Spelling {
  return spelling(`one of ${choices.join(', ')}`, (value) =>
    choices.find((choice) => choice.toLowerCase() === value.trim().toLowerCase()),
  );
}

function tables(tablesOf: (facts: StatementFacts) => readonly TableName[]): Condition {
  return {
    scope: 'statement',
    ...spelling('table, schema.table or database.schema.table', (value) => {
      const parts = parseTablePattern(value.trim());
      return parts && formatTablePattern(parts);
    }),
    observed: ({ facts }): string[] =>
      tablesOf(facts).map(({ schema, name }) => formatTablePattern(schema === undefined ? [name] : [schema, name])),
    compile(values: readonly string[]): (subject: Subject) => boolean {
      const patterns = values.map((value) => parseTablePattern(value)?.reverse() ?? []);
      return ({ facts, client }): boolean => {
        // Only PostgreSQL stores a name folded. On the others, a table that was created as Orders keeps its capital.
        const keepsCase = !facts.engineTypes.includes('postgres');
        const is = (wanted: string | undefined, found: string): boolean =>
          wanted === undefined || wanted === found || (keepsCase && wanted === fold(found));
        return tablesOf(facts).some((table) =>
          patterns.some(
            ([name = '', schema, database]) =>
              is(name, table.name) &&
              // A table of unknown schema may be the one meant, and a limit errs on the side of applying.
              (table.schema === undefined || is(schema, table.schema)) &&
              is(database, table.catalog ?? client.database),
          ),
        );
      };
    },
  };
}

const NAME = spelling('a name', (value) => (unquote(value) ?? value) || undefined);
const TEXT = spelling('text', (value) => value);
const DIGEST = spelling('32 hexadecimal digits', (value) => /^[0-9a-f]{32}$/.exec(value.trim().toLowerCase())?.[0]);
const TAG = spelling('key=value', (value) => (value.indexOf('=') > 0 ? value : undefined));
const COMMAND = oneOf('SELECT', 'INSERT', 'UPDATE', 'DELETE', 'MERGE');
const ENGINE = oneOf('postgres', 'mysql', 'duckdb', 'trino', 'HQE', 'PQE', 'SQE', 'HiveQE');

export const CONDITIONS = {
  command_tag: exact('statement', COMMAND, ({ facts }) => (facts.command === undefined ? [] : [facts.command])),
  user_name: exact('client', NAME, ({ client }) => [client.user]),
  db_name: exact('client', NAME, ({ client }) => [client.database]),
  application_name: exact('client', TEXT, ({ client }) => [client.applicationName]),
  digest: exact('statement', DIGEST, ({ facts }) => [facts.digest]),
  engine_type: exact('statement', ENGINE, ({ facts }) => facts.engineTypes),
  storage_mode: exact('statement', oneOf('hot', 'cold'), ({ facts }) => [facts.storageMode]),
  read_table: tables((facts) => facts.readTables),
  write_table: tables((facts) => facts.writeTables),
  tag: exact('tags', TAG, ({ tags }) => tags),
} as const;

export type ConditionName = keyof typeof CONDITIONS;
export const CONDITION_NAMES = Object.keys(CONDITIONS) as readonly ConditionName[];
