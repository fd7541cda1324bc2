import { TypedFastBitSet } from 'typedfastbitset';
import { fold } from '../../engines/duckdb/lexer.js';
import { type Definition, type IndexData, KINDS } from '../definition.js';
import { overlap, type Range, type Test } from '../keys.js';
import type { Layout } from '../layout.js';
import { Pace } from '../pace.js';
import { type Evaluation, testOf } from './comparison-keys.js';
import { type Bindings, operandsOf } from './operands.js';
import type { Comparison, Filter } from './scans.js';

/** An index that is in memory and agrees with its view. */
export interface Usable {
  readonly name: string;
  readonly definition: Definition;
  readonly data: IndexData;
  readonly layout: Layout;
}

/** The places of the files that may hold a match, and the indexes that said so. */
export interface Choice {
  readonly files: TypedFastBitSet;
  readonly by: readonly Usable[];
}

const MAX_COMPARISONS = 100;

export function comparisonsOf(filter: Filter): Comparison[] {
  return filter.kind === 'comparison' ? [filter] : filter.parts.flatMap(comparisonsOf);
}

/** Runs the filter of one scan over its view's indexes. Undefined stands for any file. */
export class Chooser {
  private readonly pace = new Pace();
  private comparisons = 0;

  constructor(
    private readonly indexes: readonly Usable[],
    private readonly bindings: Bindings,
    private readonly evaluation: Evaluation,
  ) {}

  async choose(filter: Filter): Promise<Choice | undefined> {
    if (filter.kind !== 'some') return this.chooseByAll(conjunctsOf(filter));
    const choices: Choice[] = [];
    for (const part of filter.parts) {
      const choice = await this.choose(part);
      if (choice === undefined) return undefined;
      choices.push(choice);
    }
    return combined(choices, (files, more) => files.union(more));
  }

  private async chooseByAll(parts: readonly Filter[]): Promise<Choice | undefined> {
    const choices: (Choice | undefined)[] = [];
    // Two bounds say more together: a file may have values on either side of a range, and none in it.
    const ranges = new Map<string, Range>();
    for (const part of parts) {
      if (part.kind !== 'comparison') {
        choices.push(await this.choose(part));
        continue;
      }
      const test = await this.testOf(part);
      if (test === undefined) continue;
      if ('points' in test) choices.push(...(await this.apply(part.column, test)));
      else ranges.set(part.column, overlap(ranges.get(part.column) ?? test, test));
    }
    for (const [column, range] of ranges) choices.push(...(await this.apply(column, range)));
    return combined(
      choices.filter((choice) => choice !== undefined),
      (files, more) => files.intersection(more),
    );
  }

  private async testOf(comparison: Comparison): Promise<Test | undefined> {
    const [index] = this.on(comparison.column);
    if (index === undefined || ++this.comparisons > MAX_COMPARISONS) return undefined;
    const operands = operandsOf(comparison, this.bindings);
    return operands && testOf(comparison.operator, operands, index.layout.type, this.evaluation);
  }

  private async apply(column: string, test: Test): Promise<Choice[]> {
    const choices: Choice[] = [];
    for (const index of this.on(column)) {
      const matches = await KINDS[index.definition.kind].matcher(test, index.data.keys);
      if (matches === undefined) continue;
      const { summaries } = index.layout;
      const files = new TypedFastBitSet();
      for (let at = 0; at < summaries.length; at++) {
        const summary = summaries[at];
        if (summary === undefined || matches(summary)) files.add(at);
        if (at % 64 === 0 && this.pace.isDue) await this.pace.rest();
      }
      this.evaluation.signal.throwIfAborted();
      choices.push({ files, by: [index] });
    }
    return choices;
  }

  private on(column: string): Usable[] {
    return this.indexes.filter(({ definition }) => fold(definition.column) === column);
  }
}

function conjunctsOf(filter: Filter): Filter[] {
  return filter.kind === 'all' ? filter.parts.flatMap(conjunctsOf) : [filter];
}

function combined(
  choices: readonly Choice[],
  combine: (files: TypedFastBitSet, more: TypedFastBitSet) => TypedFastBitSet,
): Choice | undefined {
  if (choices.length === 0) return undefined;
  const files = choices.map((choice) => choice.files).reduce((sum, more) => combine(sum, more));
  return { files, by: [...new Set(choices.flatMap(({ by }) => by))] };
}
