import { embeddedSecrets, MASK, MAX_SECRETS, maskSecrets, spellingsOf } from '../../statement/secrets.js';
import type { SqlText } from '../../statement/shape.js';
import { decode } from './encodings.js';
import { isLiteral, Kind } from './lexer.js';
import { literalValue } from './literal-value.js';
import { detailsOf } from './statement.js';
import { eachToken, nameOf, type Token, words } from './tokens.js';

/** Most texts have none of these, and need no second look. */
const SUSPECT = /pass(?:w|ph)|pwd|secret|crypt|identified|_token|:\/\/|\b(?:role|user|group)\b/i;
/** The name of an option, setting, column or function whose value or first argument is secret. */
const SECRET_NAME =
  /password|passwd|passphrase|(?:^|_)(?:pwd|secret)(?:$|_)|^(?:crypt|identified|encryption_key|s3_session_token)$/i;
/** What may stand between such a name and its value. */
const LINKS = words('= := => ( to by');
const ROLE_OBJECTS = words('role user group');

/** The tokens that are or hold a secret. */
function* secretTokens(text: SqlText): Generator<Token> {
  const broken = text.shape.statements.some((statement) => !detailsOf(statement).parsed);
  let head: string[] = [];
  let afterSecretName = false;
  /** In a role statement that does not parse, a stray quote or a typing error can put the password anywhere after. */
  let masksRest = false;
  /** Dynamic SQL can keep the password in a later string than the keyword. */
  let buildsRoleSql = false;
  for (const token of eachToken(text, true)) {
    const { kind } = token;
    if (kind === Kind.Comment) {
      if (masksRest || embeddedSecrets(token.text).length > 0) yield token;
      continue;
    }
    if (token.text === ';') head = [];
    else if (head.length < 5) head.push(token.text);
    const defines = head[0] === 'create' || head[0] === 'alter';
    const inBrokenRole = broken && defines && ROLE_OBJECTS.has(head[1] ?? '');
    const inSecret = defines && /^create (or replace )?(persistent |temporary )?secret\b/.test(head.join(' '));
    const isText = kind >= Kind.String;
    const value = isText ? literalValue(text, token) : '';
    buildsRoleSql = token.text !== ';' && (buildsRoleSql || setsRolePassword(value));
    if (masksRest) yield token;
    else if (isLiteral(kind) && afterSecretName) yield token;
    else if (inSecret && (isText || (afterSecretName && kind !== Kind.Symbol && head.at(-1) !== token.text)))
      yield token;
    else if (isText && (inBrokenRole || buildsRoleSql || embeddedSecrets(value).length > 0)) yield token;
    afterSecretName = SECRET_NAME.test(nameOf(token) ?? '') || (afterSecretName && LINKS.has(token.text));
    masksRest ||= inBrokenRole && token.text === 'password';
  }
}

function setsRolePassword(sql: string): boolean {
  return /password/i.test(sql) && /\b(?:alter|create)\s+(?:role|user)\b/i.test(sql);
}

/** The decoded text with its passwords masked. A string that holds one, such as a connection string, is masked whole. */
export function scrubText(text: SqlText): string {
  const { bytes, rules } = text;
  const whole = decode(bytes, rules.encoding);
  if (!SUSPECT.test(whole)) return whole;
  let scrubbed = '';
  let copied = 0;
  for (const { kind, start, end } of secretTokens(text)) {
    const gap = decode(bytes, rules.encoding, copied, start);
    if (copied === 0 || gap.trim() !== '') scrubbed += gap + (kind === Kind.Comment ? `/* ${MASK} */` : `'${MASK}'`);
    copied = end;
  }
  return scrubbed + decode(bytes, rules.encoding, copied);
}

/** Masks the secrets of `text` where a server's message repeats them. */
export function scrubMessage(message: string, text: SqlText): string {
  const { bytes, rules } = text;
  if (!SUSPECT.test(decode(bytes, rules.encoding))) return message;
  const secrets = new Set<string>();
  for (const token of secretTokens(text)) {
    if (token.kind === Kind.Symbol) continue;
    const written = decode(bytes, rules.encoding, token.start, token.end);
    const value = nameOf(token) ?? literalValue(text, token);
    for (const secret of spellingsOf(written, value)) secrets.add(secret);
    if (secrets.size > MAX_SECRETS) return MASK;
  }
  return maskSecrets(message, secrets);
}
