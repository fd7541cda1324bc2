/** A payload of this length is continued in the next packet. */
export const FULL_PACKET = 0xffffff;
export const HEADER_BYTES = 4;
/** Of a COM_STMT_EXECUTE: the command, the statement's id, the cursor flags and the iteration count. */
export const EXECUTE_HEAD_BYTES = 10;

export enum Command {
  Quit = 0x01,
  InitDb = 0x02,
  Query = 0x03,
  FieldList = 0x04,
  Refresh = 0x07,
  Shutdown = 0x08,
  Statistics = 0x09,
  ProcessInfo = 0x0a,
  ProcessKill = 0x0c,
  Debug = 0x0d,
  Ping = 0x0e,
  ChangeUser = 0x11,
  StmtPrepare = 0x16,
  StmtExecute = 0x17,
  StmtSendLongData = 0x18,
  StmtClose = 0x19,
  StmtReset = 0x1a,
  SetOption = 0x1b,
  StmtFetch = 0x1c,
  ResetConnection = 0x1f,
}

/** The first byte of a reply. */
export enum Marker {
  Ok = 0x00,
  LocalInfile = 0xfb,
  Eof = 0xfe,
  Error = 0xff,
}

export enum Capability {
  LongPassword = 1 << 0,
  FoundRows = 1 << 1,
  LongFlag = 1 << 2,
  ConnectWithDb = 1 << 3,
  NoSchema = 1 << 4,
  Odbc = 1 << 6,
  LocalFiles = 1 << 7,
  IgnoreSpace = 1 << 8,
  Protocol41 = 1 << 9,
  Interactive = 1 << 10,
  Ssl = 1 << 11,
  Transactions = 1 << 13,
  SecureConnection = 1 << 15,
  MultiStatements = 1 << 16,
  MultiResults = 1 << 17,
  PsMultiResults = 1 << 18,
  PluginAuth = 1 << 19,
  ConnectAttrs = 1 << 20,
  PluginAuthLenencData = 1 << 21,
  SessionTrack = 1 << 23,
  DeprecateEof = 1 << 24,
}

/** These change what a server does or sends, so a client is only given connections that were opened with its own. */
export const BEHAVIOUR: number =
  Capability.FoundRows |
  Capability.NoSchema |
  Capability.Odbc |
  Capability.LocalFiles |
  Capability.IgnoreSpace |
  Capability.Interactive |
  Capability.MultiStatements |
  Capability.MultiResults |
  Capability.PsMultiResults |
  Capability.SessionTrack |
  Capability.DeprecateEof;

export enum Status {
  InTransaction = 0x0001,
  Autocommit = 0x0002,
  MoreResults = 0x0008,
  CursorExists = 0x0040,
  LastRowSent = 0x0080,
  NoBackslashEscapes = 0x0200,
  OutParameters = 0x1000,
  InReadOnlyTransaction = 0x2000,
  /** MariaDB only. */
  AnsiQuotes = 0x8000,
}
