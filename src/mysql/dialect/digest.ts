import { type Digest, DigestBuilder } from '../../statement/digest-builder.js';
import { words } from '../../statement/words.js';
import { isIntroducer } from './charsets.js';
import { isLiteral, Kind } from './lexer.js';
import { phraseAt, type Token, type Tokens, wordAt } from './tokens.js';

// Users store digests in classifiers, so nothing here may change. docs/fixed-plans.md gives the definition.

const SUBQUERY_WORDS = words('select with values table');
const WORDS_BEFORE_A_VALUE = words(`
  all and between by case default distinct div else for from having interval like limit mod not offset on or return
  returning select then to when where xor`);
const TAKES_PASSWORD = /^(?:(?:create|alter)(?: or replace)? (?:user|server)|grant|change|start|clone|set password)\b/;

export function digestOf(tokens: Tokens): Digest {
  const out = new DigestBuilder();
  const secretsStart = secretsStartOf(tokens);
  for (let at = 0; at < tokens.length; at++) {
    const { text, word } = tokens[at] as Token;
    if (at === secretsStart) {
      out.add('?');
      break;
    }
    if (word === ',') out.comma();
    else if (word === '(')
      out.open(text, wordAt(tokens, at - 1) === 'in' && !SUBQUERY_WORDS.has(wordAt(tokens, at + 1)));
    else if (word === ')') out.close(text);
    else if (isValue(tokens, at)) {
      let before = at - 1;
      if (isIntroducer(wordAt(tokens, before))) {
        out.dropLast();
        before--;
      }
      for (; isUnarySign(tokens, before); before--) out.dropLast();
      out.add('?');
    } else out.add(text);
  }
  return out.finish();
}

/** A password in the wrong quotes, or in none, is no literal, and must still not be shown. */
export function secretsStartOf(tokens: Tokens): number | undefined {
  if (!TAKES_PASSWORD.test(phraseAt(tokens, 0, 4))) return undefined;
  const keyword = tokens.findIndex(({ word }) => word === 'identified' || word.endsWith('password'));
  return keyword === -1 ? undefined : keyword + 1;
}

function isValue(tokens: Tokens, at: number): boolean {
  const { kind, word } = tokens[at] as Token;
  if (isLiteral(kind) || kind === Kind.Parameter || kind === Kind.Broken) return true;
  if (word !== 'null' && word !== 'true' && word !== 'false') return false;
  return wordAt(tokens, wordAt(tokens, at - 1) === 'not' ? at - 2 : at - 1) !== 'is';
}

function isUnarySign(tokens: Tokens, at: number): boolean {
  const sign = wordAt(tokens, at);
  if (sign !== '-' && sign !== '+') return false;
  const before = tokens[at - 1];
  if (before === undefined) return true;
  return before.kind === Kind.Symbol ? before.word !== ')' : WORDS_BEFORE_A_VALUE.has(before.word);
}
