import { words } from '../../statement/words.js';
import type { Piece } from './script-lexer.js';

const ROUTINES = words('procedure function trigger event');
const MODES = words('in out inout variadic');
const NOT_A_BLOCK = words('if case loop while repeat for');
/** The object's word comes after OR REPLACE and a DEFINER at most. */
const MAX_HEAD_TOKENS = 10;

/** Follows a stored program's definition, token by token, to tell its variables from columns. */
export class Routine {
  private readonly variables = new Set<string>();
  private brackets = 0;
  private hasParameters = false;
  private blocks = 0;
  private isDeclaring = false;
  private previous = '';

  /** Whether the statement so far, with this word next, defines one. */
  static beginsAt(statement: readonly Piece[], word: string): boolean {
    if (statement.length === 0) return word === 'do';
    const isHead = statement[0]?.word === 'create' && statement.length < MAX_HEAD_TOKENS;
    return isHead && ROUTINES.has(word) && !statement.some((each) => /^(?:table|view|index)$/.test(each.word));
  }

  /** Between BEGIN and END, where a semicolon does not end it. */
  get isInBlock(): boolean {
    return this.blocks > 0;
  }

  see({ word, name }: Piece): void {
    const { previous } = this;
    const inParameters = this.brackets === 1 && !this.hasParameters && (/^[(,]$/.test(previous) || MODES.has(previous));
    const inDeclaration = previous === 'declare' || (this.isDeclaring && (previous === ';' || previous === ','));
    if (name !== undefined && word !== 'begin' && !MODES.has(word) && (inParameters || inDeclaration))
      this.variables.add(name.toLowerCase());
    if (word === '(') this.brackets++;
    if (word === ')' && --this.brackets === 0) this.hasParameters = true;
    if (word === 'begin' || (word === 'case' && previous !== 'end')) this.blocks++;
    if (previous === 'end' && (word === 'case' || !NOT_A_BLOCK.has(word))) this.blocks--;
    // MySQL says DECLARE inside the block, for each variable. PostgreSQL says it once, before the block.
    this.isDeclaring =
      word === 'declare' || (this.isDeclaring && word !== 'begin' && !(previous === ';' && this.isInBlock));
    this.previous = word;
  }

  /** With a parameter in place of each variable, and of each field of a trigger's row. */
  bind(tokens: readonly Piece[]): Piece[] {
    const bound: Piece[] = [];
    for (let at = 0; at < tokens.length; at++) {
      const token = tokens[at] as Piece;
      const [before, next] = [tokens[at - 1]?.word, tokens[at + 1]?.word];
      const isField = /^(?:new|old)$/.test(token.word) && next === '.';
      const isVariable =
        this.variables.has(token.name?.toLowerCase() ?? '') && before !== '.' && next !== '.' && next !== '=';
      if (isField) at += 2;
      bound.push(isField || isVariable ? { ...token, word: '', name: undefined, value: 'parameter' } : token);
    }
    return bound;
  }
}
