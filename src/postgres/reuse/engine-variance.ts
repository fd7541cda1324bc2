import { LRUCache } from 'lru-cache';
import type { Variance } from '../../reuse/job.js';
import { NOT_LOOKED_UP, varianceOfText } from '../../reuse/variance.js';
import type { StatementShape } from '../../statement/shape.js';
import { type DottedName, dottedNameAt, eachToken, sourceOf, textAt, words } from '../dialect/tokens.js';
import { tableUses } from './table-uses.js';

export interface Mention extends DottedName {
  /** A bracket follows it. */
  readonly isCall: boolean;
  /** It stands where a table does, and is no CTE. */
  readonly isTable: boolean;
}

/** Something that a name may mean: the SQL of a view or a macro, or else why it gives varying answers. */
export type Meaning = { readonly sql: string } | { readonly variance: string };

export interface Dictionary {
  /** Tells it from other dictionaries, and changes when a name is known to mean something else. */
  readonly version: string;
  meaningsOf(mentions: readonly Mention[]): Promise<Meaning[]>;
}

/** The parser does not know all of an engine's syntax, so a write may be among the words of a read. */
const WRITING = words('insert update delete merge into');
const MAX_ROUNDS = 32;
const MAX_VERDICTS = 10_000;
/** As long as a server's catalog is trusted before it is read again. */
const FRESH_MS = 2000;

interface Verdict {
  variance: Variance | Promise<Variance>;
}

const verdicts = new LRUCache<string, Verdict>({ max: MAX_VERDICTS, ttl: FRESH_MS });

/** Finds what makes a read vary on DuckDB or Trino. The dictionary sees each name in it, and in what those mean. */
export function varianceOnEngine(statement: StatementShape, dictionary: Dictionary): Variance | Promise<Variance> {
  const key = `${statement.digest} ${dictionary.version}`;
  const known = varianceOfText(statement) || verdicts.get(key)?.variance;
  if (known !== undefined) return known;
  const asking = follow(statement.normalized, dictionary).catch(() => NOT_LOOKED_UP);
  const verdict: Verdict = { variance: asking };
  verdicts.set(key, verdict);
  void asking.then((variance) => {
    verdict.variance = variance;
  });
  return asking;
}

async function follow(statement: string, dictionary: Dictionary): Promise<Variance> {
  const seen = new Set<string>();
  let texts = [statement];
  for (let round = 0; round < MAX_ROUNDS; round++) {
    const mentions: Mention[] = [];
    for (const tokens of texts.map((sql) => [...eachToken(sourceOf(sql))])) {
      const tables = new Set(tableUses(tokens).flatMap(({ at, cte }) => (cte ? [] : at)));
      for (let at = 0; at < tokens.length; ) {
        const word = textAt(tokens, at);
        if (WRITING.has(word)) return 'it is not a plain read';
        if (word === 'tablesample' || (word === 'using' && textAt(tokens, at + 1) === 'sample'))
          return 'it takes a sample';
        const name = dottedNameAt(tokens, at);
        const isTable = tables.has(at);
        at = name?.next ?? at + 1;
        const isCall = textAt(tokens, at) === '(';
        const key = `${isCall} ${isTable} ${name?.parts}`;
        if (name && !seen.has(key)) mentions.push({ ...name, isCall, isTable });
        seen.add(key);
      }
    }
    if (mentions.length === 0) return false;
    texts = [];
    for (const meaning of await dictionary.meaningsOf(mentions)) {
      if ('variance' in meaning) return meaning.variance;
      texts.push(meaning.sql);
    }
  }
  return 'its views are nested too deeply';
}
