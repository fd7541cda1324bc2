import type { Node } from 'libpg-query';
import {
  isGatewayFunction,
  isGatewayProcedure,
  isGatewaySetting,
  isSystemTable,
} from '../../statement/gateway-names.js';
import { Residue } from '../../statement/plan.js';
import type { Action } from '../../statement/shape.js';
import { actionOf, PLAIN } from './actions.js';
import { residueOfCall } from './builtins.js';
import { type Command, commandOf } from './command.js';
import { digestOf } from './digest.js';
import { Kind } from './lexer.js';
import { asPlainInsert, isOverwrite, overwriteForm } from './overwrite-form.js';
import { pointCandidate } from './point-candidate.js';
import { rowFormIn } from './row-form.js';
import type { Skeleton } from './skeleton.js';
import { NO_USAGE, type Statement, type Usage } from './statement.js';
import { calledNames, namesSystemTable, usageFromTokens } from './token-usage.js';
import { dottedNameAt, eachToken, nameOf, sourceOf, type Token, type Tokens, textAt, words } from './tokens.js';
import { TreeUsage } from './tree-usage.js';
import { executedName, explainHead, immediateStatement, prepareHead } from './wrappers.js';

export interface Context {
  /** Undefined if the statement does not parse. */
  parse(tokens: Tokens): { readonly node: Node; readonly skeleton: Skeleton } | undefined;
  /** Reading a value keeps the result out of the shape cache. */
  readonly readValue: (literal: Token) => string;
}

type Findings = Pick<Statement, 'action' | 'usage' | 'parsed'> & Partial<Statement>;

const GATEWAY: Action = { kind: 'gateway' };
const SETTING_COMMANDS = words('set reset show');
const QUERY_ACTIONS = words('plain execute insert-overwrite gateway');
/** The session tracks what these do. */
const TRACKED_ACTIONS = words('set reset-all discard-all deallocate gateway');

export function analyseStatement(tokens: Tokens, context: Context): Statement {
  const explain = explainHead(tokens, context.readValue);
  if (explain !== undefined) {
    const inner = analyseInner(tokens.slice(explain.innerStart), context);
    const { analyze, asText } = explain;
    return {
      ...inner,
      action: inner.action.kind === 'gateway' ? GATEWAY : { kind: 'explain', analyze, asText, inner },
      commandTag: 'EXPLAIN',
      governedAs: analyze ? inner.governedAs : undefined,
      changesCatalog: analyze && inner.changesCatalog,
      point: undefined,
      row: undefined,
      overwrite: undefined,
      memo: {},
    };
  }
  const prepare = prepareHead(tokens);
  if (prepare === undefined) return analyseBare(tokens, context);
  const inner = analyseInner(tokens.slice(prepare.innerStart), context);
  return assemble(tokens, commandOf(tokens, context.readValue), {
    action: { kind: 'prepare', name: prepare.name, inner },
    usage: { ...NO_USAGE, residue: Residue.Inspectable },
    parsed: inner.parsed,
  });
}

/** The server refuses to explain or prepare a COMMIT or a SET, so the session must not act on one. */
function analyseInner(tokens: Tokens, context: Context): Statement {
  const inner = analyseBare(tokens, context);
  return QUERY_ACTIONS.has(inner.action.kind) ? inner : { ...inner, action: PLAIN };
}

function analyseBare(tokens: Tokens, context: Context): Statement {
  const immediate = immediateStatement(tokens, context.readValue);
  // The offsets of its tokens are not those of the text, so none of its values is read.
  if (immediate)
    return {
      ...analyseStatement(immediate, { ...context, readValue: (): string => '' }),
      action: PLAIN,
      point: undefined,
      row: undefined,
    };
  const command = commandOf(tokens, context.readValue);
  const findings = examine(tokens, command, context);
  if (isForGateway(tokens, command, findings)) {
    return assemble(tokens, command, {
      action: GATEWAY,
      usage: NO_USAGE,
      parsed: findings.parsed,
      governedAs: undefined,
    });
  }
  return assemble(
    tokens,
    command,
    isOverwrite(tokens) ? { ...findings, action: { kind: 'insert-overwrite' } } : findings,
  );
}

function examine(tokens: Tokens, command: Command, context: Context): Findings {
  const overwrites = isOverwrite(tokens);
  const standard = overwrites ? asPlainInsert(tokens) : tokens;
  const result = context.parse(standard);
  if (result === undefined) return guess(standard, command);
  const { node, skeleton } = result;
  const action = actionOf(node);
  if (action.kind === 'signal') return { action, usage: NO_USAGE, parsed: true, governedAs: undefined };
  if (command.governedAs === undefined && !('CallStmt' in node) && !('ExecuteStmt' in node)) {
    return { action, usage: utilityUsage(node, tokens, context), parsed: true };
  }
  const tree = new TreeUsage(node);
  const usage = tree.usage();
  return {
    action,
    usage,
    parsed: true,
    governedAs: tree.write ?? command.governedAs,
    changesCatalog: tree.creates !== undefined && tree.creates.relpersistence !== 't',
    point: overwrites ? undefined : pointCandidate(node, tree, usage, tokens, skeleton),
    row: overwrites ? undefined : rowFormIn(tokens),
    overwrite: overwrites ? overwriteForm(tokens, node, tree, usage) : undefined,
  };
}

function guess(tokens: Tokens, command: Command): Findings {
  const name = executedName(tokens);
  if (name !== undefined) return { action: { kind: 'execute', name }, usage: NO_USAGE, parsed: false };
  const copiesIn = command.commandTag === 'COPY' && command.governedAs === 'INSERT';
  const fromClient = copiesIn && tokens.some(({ text }, at) => text === 'stdin' && textAt(tokens, at - 1) === 'from');
  return { action: fromClient ? { kind: 'copy-in' } : PLAIN, usage: usageFromTokens(tokens, copiesIn), parsed: false };
}

function utilityUsage(node: Node, tokens: Tokens, context: Context): Usage {
  if ('VariableSetStmt' in node && node.VariableSetStmt.name?.toLowerCase() === 'seed') {
    return { ...NO_USAGE, residue: Residue.Permanent };
  }
  if (!('DoStmt' in node)) return NO_USAGE;
  const bodies = tokens.filter(({ kind }) => kind === Kind.String).map(context.readValue);
  const functions = bodies.flatMap((body) => calledNames([...eachToken(sourceOf(body))]));
  const residue = functions.reduce((most, { name }) => Math.max(most, residueOfCall(name)), Residue.None);
  return { ...NO_USAGE, functions, residue };
}

function isForGateway(tokens: Tokens, command: Command, { usage, parsed }: Findings): boolean {
  const verb = textAt(tokens, 0);
  if (SETTING_COMMANDS.has(verb)) {
    if (verb === 'show' && textAt(tokens, 1) === 'session' && (!tokens[2] || textAt(tokens, 2) === 'like')) return true;
    const scoped = textAt(tokens, 1) === 'session' || textAt(tokens, 1) === 'local';
    return isGatewaySetting(
      dottedNameAt(tokens, scoped ? 2 : 1)
        ?.parts.join('.')
        .toLowerCase() ?? '',
    );
  }
  const procedure = verb === 'call' ? dottedNameAt(tokens, 1) : undefined;
  if (procedure !== undefined && isGatewayProcedure(procedure)) return true;
  if (command.commandTag === 'SELECT' && usage.functions.some(isGatewayFunction)) return true;
  if (!parsed || verb === 'truncate') return namesSystemTable(tokens);
  return usage.reads.some(isSystemTable) || usage.writes.some(isSystemTable);
}

function assemble(tokens: Tokens, { residue, ...command }: Command, findings: Findings): Statement {
  const { action, usage } = findings;
  const setConfigCalls = tokens.flatMap((token, at) =>
    token.text.includes('set_config') && nameOf(token) === 'set_config' ? [at] : [],
  );
  return {
    ...command,
    ...digestOf(tokens),
    point: undefined,
    row: undefined,
    overwrite: undefined,
    ...findings,
    usage: TRACKED_ACTIONS.has(action.kind) ? NO_USAGE : { ...usage, residue: Math.max(residue, usage.residue) },
    maySetSettings: setConfigCalls.length > 0 || ['SET', 'RESET', 'DO'].includes(command.commandTag),
    setConfigParameters: [...new Set(setConfigCalls.flatMap((at) => firstArgumentParameter(tokens, at)))],
    memo: {},
  };
}

function firstArgumentParameter(tokens: Tokens, call: number): number[] {
  let at = call + 1;
  while (textAt(tokens, at) === '(' || textAt(tokens, at) === 'cast') at++;
  return at > call + 1 && tokens[at]?.kind === Kind.Parameter ? [Number(textAt(tokens, at).slice(1))] : [];
}
