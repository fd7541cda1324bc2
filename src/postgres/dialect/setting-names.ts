import { Kind } from './lexer.js';
import { literalValue } from './literal-value.js';
import { dottedNameAt, eachToken, nameOf, type Source, sourceOf, textAt, words } from './tokens.js';

/** What stands before a SET that is a statement, not part of an UPDATE. */
const BEFORE_A_STATEMENT = words('; begin then else loop');
const DOTTED = /^[^\s.]+(\.[^\s.]+)+$/;
/** A DO body that runs dynamic SQL that runs dynamic SQL. */
const MAX_DEPTH = 3;

/** Adds the dotted names that the code gives to SET, RESET or `set_config`, also inside its strings if `isCode`. */
export function addSettingNames(source: Source, names: Set<string>, isCode: boolean, depth = 0): void {
  const tokens = [...eachToken(source)];
  let verb = '';
  for (const [at, token] of tokens.entries()) {
    if (at === 0 || textAt(tokens, at - 1) === ';') verb = token.text;
    let name: string | undefined;
    if (token.kind === Kind.String) {
      if (depth >= MAX_DEPTH || !(isCode || verb === 'do')) continue;
      const code = literalValue(source, token);
      if (/set/i.test(code)) addSettingNames(sourceOf(code), names, true, depth + 1);
    } else if (token.text === 'set' || token.text === 'reset') {
      if (at > 0 && !BEFORE_A_STATEMENT.has(textAt(tokens, at - 1))) continue;
      const scoped = ['session', 'local'].includes(textAt(tokens, at + 1)) && textAt(tokens, at + 2) !== '.';
      name = dottedNameAt(tokens, scoped ? at + 2 : at + 1)?.parts.join('.');
    } else if (nameOf(token) === 'set_config' && textAt(tokens, at + 1) === '(') {
      let first = at + 2;
      while (textAt(tokens, first) === '(' || textAt(tokens, first) === 'cast') first++;
      const argument = tokens[first];
      if (argument?.kind === Kind.String) name = literalValue(source, argument);
    }
    if (name !== undefined && DOTTED.test(name)) names.add(name.toLowerCase());
  }
}
