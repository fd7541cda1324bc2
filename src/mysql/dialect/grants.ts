import type { TableName } from '../../statement/plan.js';

/** One line of SHOW GRANTS. An undefined name stands for all. */
export interface Grant {
  readonly revokes: boolean;
  readonly privileges: readonly string[];
  readonly schema: string | undefined;
  readonly table: string | undefined;
}

const NAME = '\\*|`(?:[^`]|``)+`|"(?:[^"]|"")+"|[^\\s.]+';
const LINE = new RegExp(`^(GRANT|REVOKE) ([A-Z_, ]+?) ON (${NAME})\\.(${NAME}) (?:TO|FROM) `);

function nameOf(written: string): string | undefined {
  const quote = written.charAt(0);
  if (quote === '`' || quote === '"') return written.slice(1, -1).replaceAll(quote + quote, quote);
  return written === '*' ? undefined : written;
}

/** SHOW GRANTS has the privileges of active roles, which the tables of `information_schema` lack. */
export function parseGrants(lines: readonly string[]): Grant[] {
  return lines.flatMap((line) => {
    // Lists of columns hold nothing that matters here.
    const [, verb, list, schema = '', table = ''] = LINE.exec(line.replace(/ \(`[^)]*\)/g, '')) ?? [];
    if (list === undefined) return [];
    return [{ revokes: verb === 'REVOKE', privileges: list.split(', '), schema: nameOf(schema), table: nameOf(table) }];
  });
}

/** A grant on a whole database names it by a LIKE pattern. */
function matches(pattern: string, schema: string): boolean {
  const source = pattern.replace(/\\?./gsu, (part) => {
    if (part === '%') return '.*';
    return part === '_' ? '.' : `\\u{${[...part].at(-1)?.codePointAt(0)?.toString(16)}}`;
  });
  return new RegExp(`^${source}$`, 'su').test(schema);
}

export function isGranted(grants: readonly Grant[], privilege: string, { schema = '', name }: TableName): boolean {
  const covering = grants.filter((grant) => {
    if (!grant.privileges.includes(privilege) && !grant.privileges.includes('ALL PRIVILEGES')) return false;
    if (grant.schema === undefined) return true;
    return grant.table === undefined ? matches(grant.schema, schema) : grant.schema === schema && grant.table === name;
  });
  return covering.length > 0 && !covering.some(({ revokes }) => revokes);
}
