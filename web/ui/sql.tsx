import { Check, Copy } from 'lucide-react';
import { memo, type ReactElement, useState } from 'react';
import { sqlTokens } from '../lib/sql-tokens';
import { Button } from './button';

/** More than two lines can show. */
const LINE_LENGTH = 400;

const Coloured = memo(function Coloured({ sql }: { sql: string }): ReactElement[] {
  return sqlTokens(sql).map(({ start, text, kind }) => (
    <span key={start} className={kind && `sql-${kind}`}>
      {text}
    </span>
  ));
});

/** The start of a statement, for a table's row. */
export function SqlLine({ sql, href }: { sql: string; href?: string }): ReactElement {
  const line = (
    <code className="sql-line">
      <Coloured sql={sql.replace(/[ \t]+/g, ' ').slice(0, LINE_LENGTH)} />
    </code>
  );
  return href ? (
    <a className="sql-link" href={href}>
      {line}
    </a>
  ) : (
    line
  );
}

export function SqlBlock({ sql }: { sql: string }): ReactElement {
  const [copied, setCopied] = useState<string>();
  const copy = (): void => {
    navigator.clipboard.writeText(sql).then(
      () => setCopied(sql),
      () => setCopied(undefined),
    );
  };
  return (
    <div className="sql-block">
      <pre>
        <Coloured sql={sql} />
      </pre>
      {/* Browsers offer the clipboard only over HTTPS and on loopback. */}
      {isSecureContext && (
        <Button
          look="quiet"
          icon={copied === sql ? Check : Copy}
          label={copied === sql ? 'Copied' : 'Copy the SQL'}
          onClick={copy}
        />
      )}
    </div>
  );
}
