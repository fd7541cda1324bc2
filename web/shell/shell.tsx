import { Compass, Pause, Play } from 'lucide-react';
import { type ReactElement, Suspense, useEffect, useRef, useState } from 'react';
import { hasStatus } from '../data/request';
import { FAST_MS, LiveContext, SLOW_MS, useOverview } from '../data/use-api';
import { moment } from '../lib/format';
import { linkTo, setParams, useParam, usePath } from '../lib/location';
import { Boundary } from '../ui/boundary';
import { Button } from '../ui/button';
import { SelectField } from '../ui/fields';
import { Notice } from '../ui/notice';
import { OverlayHost } from '../ui/overlays';
import { QualifyContext } from '../ui/queue-name';
import { Empty, Loading } from '../ui/states';
import { PAGES, type Page } from './pages';
import { Sidebar } from './sidebar';

export function Shell(): ReactElement {
  const path = usePath();
  // A pause ends with its page, or figures would stand still on pages that do not say so.
  const [pausedOn, setPausedOn] = useState<string>();
  if (pausedOn !== undefined && pausedOn !== path) setPausedOn(undefined);
  const isLive = pausedOn === undefined;
  const page = PAGES.find((each) => each.path === path);
  return (
    <LiveContext value={isLive}>
      <Frame page={page} isLive={isLive} toggleLive={(): void => setPausedOn(isLive ? path : undefined)} />
    </LiveContext>
  );
}

interface FrameProps {
  readonly page: Page | undefined;
  readonly isLive: boolean;
  readonly toggleLive: () => void;
}

function Frame({ page, isLive, toggleLive }: FrameProps): ReactElement {
  const warehouse = useParam('warehouse');
  const { data, error, dataUpdatedAt } = useOverview(page?.path === '/' ? FAST_MS : SLOW_MS);
  const warehouses = data?.warehouses.map(({ name }) => name) ?? [];
  const title = page?.title ?? 'No such page';
  const main = useRef<HTMLElement>(null);
  useEffect(() => {
    document.title = `${title} · Sluice`;
    // As after loading a new page, the keyboard and a screen reader start at its top.
    main.current?.focus({ preventScroll: true });
    scrollTo(0, 0);
  }, [title]);

  return (
    <QualifyContext value={warehouse === undefined && warehouses.length > 1}>
      <OverlayHost>
        <div className="shell">
          <button type="button" className="button skip" onClick={(): void => main.current?.focus()}>
            Skip to the page
          </button>
          <Sidebar current={page} />
          <main ref={main} tabIndex={-1} className="stack" aria-labelledby="page-title">
            <div className="row page-head">
              <h1 id="page-title">{title}</h1>
              {page?.isLive && (
                <div className="row push">
                  {(warehouses.length > 1 || warehouse) && (
                    <SelectField
                      hideLabel
                      label="Warehouse"
                      none="All warehouses"
                      options={warehouses}
                      value={warehouse ?? ''}
                      onChange={(name): void => setParams({ warehouse: name, before: null })}
                    />
                  )}
                  <span className="pulse muted small" data-tone={error ? 'bad' : isLive ? 'good' : 'warn'}>
                    {error ? 'Not updating' : isLive ? 'Live' : `As of ${moment(dataUpdatedAt)}`}
                  </span>
                  <Button
                    icon={isLive ? Pause : Play}
                    label={isLive ? 'Pause updates' : 'Resume updates'}
                    onClick={toggleLive}
                  />
                </div>
              )}
            </div>
            {data && hasStatus(error, 0) && (
              <Notice tone="bad">
                <strong>The gateway does not answer.</strong> What you see is from {moment(dataUpdatedAt)}. The console
                keeps trying.
              </Notice>
            )}
            <Boundary key={title} part="This page">
              <Suspense fallback={<Loading />}>
                {page ? (
                  <page.content />
                ) : (
                  <Empty icon={Compass} title="This address leads nowhere">
                    <a href={linkTo('/')}>Go to the overview</a>
                  </Empty>
                )}
              </Suspense>
            </Boundary>
          </main>
        </div>
      </OverlayHost>
    </QualifyContext>
  );
}
