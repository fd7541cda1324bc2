import type { ReactElement } from 'react';

export function Sender({ user, application }: { user: string; application: string | null }): ReactElement {
  return (
    <div className="sender">
      <div title={user}>{user}</div>
      {application && (
        <div className="muted small" title={application}>
          {application}
        </div>
      )}
    </div>
  );
}
