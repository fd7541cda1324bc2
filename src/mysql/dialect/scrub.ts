import { embeddedSecrets, MASK, MAX_SECRETS, maskSecrets, spellingsOf } from '../../statement/secrets.js';
import type { SqlText } from '../../statement/shape.js';
import { words } from '../../statement/words.js';
import { decode, isIntroducer } from './charsets.js';
import { isLiteral, isString, Kind } from './lexer.js';
import { sourceOf } from './sql-text.js';
import { eachToken, isCode, literalValue, type Source, type Token } from './tokens.js';

/** Most texts have none of these, and need no second look. */
const SUSPECT = /pass(?:w|ph)|pwd|secret|crypt|identified|authentication_string|code\s*\(|:\/\/|\b(?:user|grant)\b/i;
/** The name of an option, variable or column whose value is secret. */
const SECRET_NAME = /password|passwd|passphrase|(?:^|[_@])(?:pwd|secret)(?:$|_)|^authentication_string$/i;
/** Any argument of these may be a key or a password. */
const SECRET_FUNCTION = /^(?:(?:aes|des)_(?:en|de)crypt|encrypt|encode|decode|(?:old_)?password)$/;
/** What may stand between a secret's name and its value. */
const LINKS = words('= := ( <=> like');
const TAKES_PASSWORD = /\b(?:(?:create|alter)(?: or replace)? (?:user|server)|grant|change|start|clone|set password)\b/;
/** What can follow a password, and is not taken for one. */
const CLAUSE_WORDS = words(`
  by with via as using or and for random password replace retain current require none ssl x509 grant option account
  lock unlock expire never identified mysql_native_password caching_sha2_password sha256_password ed25519 unix_socket`);
const NESTED_SQL = /\bidentified\s+(?:by|with|via)\b|\bset\s+password\b|\bpassword\s*[("]/i;
/** A syntax error repeats the text from the error on, cut anywhere. */
const SYNTAX_ECHO = /\bnear '.*?('(?: at line \d+)?)?$/s;

function holdsSecret(value: string): boolean {
  return NESTED_SQL.test(value) || embeddedSecrets(value).length > 0;
}

/** The tokens that are or hold a secret. */
function* secretTokens(source: Source): Generator<Token> {
  const tokens = [...eachToken(source)];
  // A stray quote can make the rest of a password look like further statements.
  const isBroken = tokens.at(-1)?.kind === Kind.Broken;
  let takesPassword = false;
  let recent: string[] = [];
  let masksRest = false;
  let afterSecretName = false;
  /** Dynamic SQL can keep the password in a later string than the keyword. */
  let masksStrings = false;
  let callDepth = 0;
  for (const token of tokens) {
    const { kind, word, start, end } = token;
    const written = (): string => decode(source.bytes, source.rules.encoding, start, end);
    if (!isCode(kind)) {
      if (kind !== Kind.Fence && (masksRest || holdsSecret(written()))) yield token;
      continue;
    }
    if (word === ';' && !isBroken) [takesPassword, masksRest, masksStrings, callDepth] = [false, false, false, 0];
    const previous = recent.at(-1) ?? '';
    recent = [...recent.slice(-3), word];
    takesPassword ||= TAKES_PASSWORD.test(recent.join(' '));
    if (word === '(' && (callDepth > 0 || SECRET_FUNCTION.test(previous))) callDepth++;
    else if (word === ')' && callDepth > 0) callDepth--;
    const isValue = isLiteral(kind) || kind === Kind.Broken;
    const value = isString(kind) ? literalValue(source, token) : kind === Kind.Broken ? written() : '';
    masksStrings ||= NESTED_SQL.test(value);
    const isKept = CLAUSE_WORDS.has(word) || (!isBroken && /^[(),=;]$/.test(word)) || kind === Kind.Parameter;
    if (masksRest ? !isKept : isValue && (afterSecretName || callDepth > 0 || masksStrings || holdsSecret(value))) {
      yield token;
    } else if (kind === Kind.Broken && takesPassword) yield token;
    const continues: boolean = LINKS.has(word) || isIntroducer(word) || isString(kind);
    afterSecretName = SECRET_NAME.test(token.name ?? token.text) || (afterSecretName && continues);
    masksRest ||= (word === 'identified' || word.endsWith('password')) && takesPassword;
    masksRest ||= word === 'by' && previous === 'identified';
    // A misspelt IDENTIFIED still has its BY.
    masksRest ||= word === 'by' && takesPassword && previous !== 'order' && previous !== 'group';
  }
}

/** The decoded text with its passwords masked. A string that holds one, such as a connection string, is masked whole. */
export function scrubText(text: SqlText): string {
  const { bytes, rules } = text;
  const whole = decode(bytes, rules.encoding);
  if (!SUSPECT.test(whole)) return whole;
  let scrubbed = '';
  let copied = 0;
  for (const { kind, start, end } of secretTokens(sourceOf(text))) {
    const gap = decode(bytes, rules.encoding, copied, start);
    if (copied === 0 || gap.trim() !== '') scrubbed += gap + (isCode(kind) ? `'${MASK}'` : `/* ${MASK} */`);
    copied = end;
  }
  return scrubbed + decode(bytes, rules.encoding, copied);
}

/** Masks the secrets of `text` where a server's message repeats them. */
export function scrubMessage(message: string, text: SqlText): string {
  const source = sourceOf(text);
  if (!SUSPECT.test(decode(text.bytes, text.rules.encoding))) return message;
  const secrets = new Set<string>();
  for (const token of secretTokens(source)) {
    if (token.kind === Kind.Symbol) continue;
    const written = decode(text.bytes, text.rules.encoding, token.start, token.end);
    for (const secret of spellingsOf(written, token.name ?? literalValue(source, token))) secrets.add(secret);
    if (secrets.size > MAX_SECRETS) return MASK;
  }
  return secrets.size === 0 ? message : maskSecrets(message.replace(SYNTAX_ECHO, "near '\0$1"), secrets);
}
