import type { ReactElement, ReactNode } from 'react';
import type { Tone } from './tone';

export function Badge({ tone = 'neutral', children }: { tone?: Tone; children: ReactNode }): ReactElement {
  return (
    <span className="badge" data-tone={tone}>
      {children}
    </span>
  );
}

const STATUS_TONES = {
  waiting: 'warn',
  running: 'accent',
  succeeded: 'good',
  failed: 'bad',
  cancelled: 'neutral',
} as const satisfies Record<string, Tone>;

export function StatusBadge({ status }: { status: keyof typeof STATUS_TONES }): ReactElement {
  return <Badge tone={STATUS_TONES[status]}>{status}</Badge>;
}
