import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactElement, ReactNode } from 'react';
import { ApiError } from '../data/request';
import { sentence } from '../lib/format';
import type { Tone } from './tone';

export const TONE_ICONS = { neutral: Info, accent: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export function Notice({
  tone,
  action,
  children,
}: {
  tone: Tone;
  action?: ReactNode;
  children: ReactNode;
}): ReactElement {
  const Icon = TONE_ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={tone === 'bad' ? 'alert' : undefined}>
      <Icon aria-hidden />
      <div>{children}</div>
      {action}
    </div>
  );
}

export function ErrorNotice({ error, action }: { error: Error; action?: ReactNode }): ReactElement {
  const detail = error instanceof ApiError ? error.detail : undefined;
  return (
    <Notice tone="bad" action={action}>
      {sentence(error.message)}
      {detail?.hint && <p className="muted">{detail.hint}</p>}
      {detail?.stack && <pre className="sql-line">{detail.stack}</pre>}
    </Notice>
  );
}
