import { useMutation } from '@tanstack/react-query';
import { LogOut } from 'lucide-react';
import type { ReactElement } from 'react';
import { changeSession } from '../data/query-client';
import { request } from '../data/request';
import { useSession } from '../data/session';
import { useOverview } from '../data/use-api';
import { plural } from '../lib/format';
import { linkTo } from '../lib/location';
import { forgetDraft } from '../pages/editor/draft';
import { Badge } from '../ui/badge';
import { Button } from '../ui/button';
import { useOverlays } from '../ui/overlays';
import { Brand } from './brand';
import { PAGES, type Page } from './pages';
import { ThemeButton } from './theme';

export function Sidebar({ current }: { current: Page | undefined }): ReactElement {
  const session = useSession();
  const { toast } = useOverlays();
  const alerts = useOverview().data?.alerts ?? [];
  const logOut = useMutation({
    mutationFn: (): Promise<unknown> => request('DELETE /api/session', {}),
    onSuccess: (): void => {
      forgetDraft(session);
      changeSession(null);
    },
    onError: (error): void => toast('bad', `You are still logged in. ${error.message}`),
  });
  return (
    <header className="sidebar">
      <Brand />
      <nav aria-label="Pages">
        {PAGES.map((page) => (
          <a key={page.path} href={linkTo(page.path)} aria-current={page === current ? 'page' : undefined}>
            <page.icon aria-hidden />
            {page.name}
            {page.path === '/' && alerts.length > 0 && (
              <Badge tone={alerts.some(({ severity }) => severity === 'critical') ? 'bad' : 'warn'}>
                <span aria-hidden>{alerts.length}</span>
                <span className="visually-hidden">{plural(alerts.length, 'alert')}</span>
              </Badge>
            )}
          </a>
        ))}
      </nav>
      <div className="account">
        <div title={`${session.database}@${session.warehouse}, Sluice ${session.version}`}>
          <strong>{session.user}</strong>
          <span className="muted small">{session.is_admin ? 'Admin' : 'Not an admin'}</span>
        </div>
        <ThemeButton />
        <Button look="quiet" icon={LogOut} label="Log out" onClick={(): void => logOut.mutate()} />
      </div>
    </header>
  );
}
