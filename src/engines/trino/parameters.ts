import { SqlError } from '../../errors.js';
import { applyEdits, bare, isName, type Token } from '../duckdb/lexer.js';
import type { Argument, Row, ValueType } from '../engine.js';
import { TrinoFailure } from './errors.js';
import { literalOf, type Parameter, quote, typedNull } from './literals.js';
import { typeNamed } from './types.js';

const MAX_PARAMETERS = 65_535;
const TEXT: Parameter = { type: { kind: 'text' } };
/** After these, Trino's grammar takes only a number or a marker. */
const BEFORE_COUNT = /^(limit|offset|first|next)$/;

/** The rows of a DESCRIBE. */
export interface Describer {
  input(sql: string): Promise<Row[]>;
  table(name: string): Promise<Row[]>;
}

interface Marker {
  readonly token: Token;
  /** Among the statement's tokens. */
  readonly at: number;
  /** From zero. */
  readonly index: number;
}

/** The `$n` of one statement. Trino has only `?`, one for each value, and never converts a string by itself. */
export class Parameters {
  private readonly markers: readonly Marker[];
  private readonly known: (Parameter | undefined)[];

  constructor(
    private readonly text: string,
    private readonly tokens: readonly Token[],
    declared: readonly (ValueType | undefined)[],
  ) {
    this.markers = tokens.flatMap((token, at) =>
      token.kind === 'parameter' ? [{ token, at, index: Number(token.value) - 1 }] : [],
    );
    const stray = this.markers.find(({ index }) => index < 0 || index >= MAX_PARAMETERS);
    if (stray) throw new SqlError('42P02', `there is no parameter $${stray.token.value}`);
    const length = this.markers.reduce((most, { index }) => Math.max(most, index + 1), 0);
    this.known = Array.from({ length }, (_, index) => declared[index] && { type: declared[index] });
  }

  get types(): ValueType[] {
    return this.known.map((parameter) => (parameter ?? TEXT).type);
  }

  /** Those that nothing decides stay text. If the statement is at fault, running it says so. */
  async infer(describe: Describer): Promise<void> {
    const orNothing = (error: unknown): Row[] => {
      if (error instanceof TrinoFailure || (error as SqlError).sqlState === '42601') return [];
      throw error;
    };
    for (const { at, index } of this.open()) this.known[index] ??= castOf(this.text, this.tokens, at);
    const insert = this.open().length > 0 ? insertedColumns(this.text, this.tokens) : undefined;
    if (insert) {
      const columns = await describe.table(insert.table).catch(orNothing);
      for (const { at, index } of this.open()) {
        const column = insert.columns.get(at);
        const row = typeof column === 'number' ? columns[column] : columns.find(([name]) => name === column);
        this.known[index] ??= parameterOf(row?.[1]);
      }
    }
    if (this.open().length === 0) return;
    const asked = this.markers.filter((marker) => !this.standIn(marker, this.known[marker.index]));
    const sql = this.replace((marker) => this.standIn(marker, this.known[marker.index]));
    for (const [position, type] of await describe.input(sql).catch(orNothing)) {
      const marker = asked[Number(position)];
      if (marker) this.known[marker.index] ??= parameterOf(type);
    }
  }

  /** A text with the same result types as the statement has with values. */
  withTypedNulls(): string {
    return this.replace((marker) => this.standIn(marker, this.known[marker.index] ?? TEXT));
  }

  /** Every other character stays in its place, so that errors keep their positions. */
  withMarkers(): string {
    return this.replace(() => undefined);
  }

  /** The statement starts on the second line, after its quote. The values never become part of it. */
  bind(values: readonly Argument[], zone: string): string {
    const literals = this.markers.map(({ index }) => literalOf(values[index] ?? null, this.known[index] ?? TEXT, zone));
    return `EXECUTE IMMEDIATE\n${quote(this.withMarkers())}\nUSING ${literals.join(', ')}`;
  }

  private open(): Marker[] {
    return this.markers.filter(({ index }) => !this.known[index]);
  }

  private standIn({ at }: Marker, parameter: Parameter | undefined): string | undefined {
    return parameter && !BEFORE_COUNT.test(bare(this.tokens[at - 1])) ? ` ${typedNull(parameter)}` : undefined;
  }

  private replace(textOf: (marker: Marker) => string | undefined): string {
    const edits = this.markers.map((marker) => {
      const { start, end } = marker.token;
      return { start, end, text: textOf(marker) ?? '?'.padEnd(end - start) };
    });
    return applyEdits(this.text, edits);
  }
}

function parameterOf(trinoType: unknown): Parameter | undefined {
  if (typeof trinoType !== 'string' || trinoType.includes('unknown')) return undefined;
  const type = typeNamed(trinoType);
  const isStandIn =
    (type.kind === 'text' || type.kind === 'json') && !/^(array\()?(varchar|char|json)\b/.test(trinoType);
  return { type, castTo: isStandIn ? trinoType : undefined };
}

/** As in PostgreSQL, `CAST($1 AS type)` gives the parameter that type. Trino casts no string to an array. */
function castOf(text: string, tokens: readonly Token[], at: number): Parameter | undefined {
  if ([-2, -1, 1].map((step) => bare(tokens[at + step])).join('') !== 'cast(as') return undefined;
  let end = at + 2;
  for (let depth = 1; end < tokens.length; end++) {
    depth += Number(bare(tokens[end]) === '(') - Number(bare(tokens[end]) === ')');
    if (depth === 0) break;
  }
  const name = text.slice(tokens[at + 2]?.start, tokens[end - 1]?.end);
  return {
    type: typeNamed(
      name
        .replace(/\s+/g, ' ')
        .replace(/ ?\( ?/g, '(')
        .replaceAll(' )', ')'),
    ),
  };
}

interface Insert {
  readonly table: string;
  /** By a token's place: the name or number of the column whose whole value it is. */
  readonly columns: ReadonlyMap<number, string | number>;
}

/** DESCRIBE INPUT does not look through the VALUES of an INSERT. */
function insertedColumns(text: string, tokens: readonly Token[]): Insert | undefined {
  if (bare(tokens[0]) !== 'insert') return undefined;
  let at = 3;
  while (bare(tokens[at]) === '.') at += 2;
  const table = text.slice(tokens[2]?.start, tokens[at - 1]?.end);
  const names: string[] = [];
  for (; /^[(,]$/.test(bare(tokens[at])) && isName(tokens[at + 1]); at += 2) {
    names.push((tokens[at + 1] as Token).value.toLowerCase());
  }
  if (names.length > 0) at++;
  if (bare(tokens[at]) !== 'values') return undefined;
  const columns = new Map<number, string | number>();
  for (let depth = 0, column = 0; ++at < tokens.length; ) {
    const symbol = bare(tokens[at]);
    depth += Number(/^[([]$/.test(symbol)) - Number(/^[)\]]$/.test(symbol));
    if (symbol === ',' && depth <= 1) column = depth === 0 ? 0 : column + 1;
    const standsAlone = /^[(,]$/.test(bare(tokens[at - 1])) && /^[,)]$/.test(bare(tokens[at + 1]));
    if (depth === 1 && standsAlone) columns.set(at, names[column] ?? column);
  }
  return { table, columns };
}
