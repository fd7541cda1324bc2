import { SqlError } from '../../errors.js';
import { bare, isName, type Token, tokenize } from './lexer.js';

/** Reads the few statements that are not left to DuckDB's parser. */
export class Cursor {
  at = 0;

  constructor(
    readonly text: string,
    readonly tokens: readonly Token[] = tokenize(text),
  ) {}

  get done(): boolean {
    return this.at >= this.tokens.length;
  }

  /** The next keyword or symbol. */
  peek(ahead = 0): string {
    return bare(this.tokens[this.at + ahead]);
  }

  /** Steps over these keywords and symbols if all of them come next. */
  accept(...sequence: string[]): boolean {
    const found = sequence.every((expected, ahead) => this.peek(ahead) === expected);
    if (found) this.at += sequence.length;
    return found;
  }

  expect(...sequence: string[]): void {
    if (!this.accept(...sequence)) throw this.unexpected();
  }

  next(): Token {
    if (this.done) throw this.unexpected();
    return this.tokens[this.at++] as Token;
  }

  name(): string {
    if (!isName(this.tokens[this.at])) throw this.unexpected();
    return this.next().value;
  }

  /** A name with its dots, as it was written. */
  qualifiedName(): string {
    const from = this.at;
    do this.name();
    while (this.accept('.'));
    return this.source(from, this.at);
  }

  list<Item>(read: () => Item): Item[] {
    const items = [read()];
    while (this.accept(',')) items.push(read());
    return items;
  }

  /** What is between the parentheses that come next, as it was written. */
  parenthesized(): string {
    this.expect('(');
    const from = this.at;
    for (let depth = 1; depth > 0; ) {
      const symbol = bare(this.next());
      depth += Number(symbol === '(') - Number(symbol === ')');
    }
    return this.source(from, this.at - 1);
  }

  rest(): string {
    if (this.done) throw this.unexpected();
    return this.source(this.at, this.tokens.length);
  }

  finish(): void {
    if (!this.done) throw this.unexpected();
  }

  unexpected(): SqlError {
    const place = this.done ? 'at end of input' : `at or near "${this.source(this.at, this.at + 1)}"`;
    return new SqlError('42601', `syntax error ${place}`);
  }

  private source(from: number, to: number): string {
    return from < to ? this.text.slice(this.tokens[from]?.start, this.tokens[to - 1]?.end) : '';
  }
}
