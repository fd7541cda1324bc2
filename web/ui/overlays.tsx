import { X } from 'lucide-react';
import { createContext, type ReactElement, type ReactNode, useContext, useEffect, useMemo, useState } from 'react';
import { Button } from './button';
import { Notice } from './notice';
import type { Tone } from './tone';

const TOAST_MS = 10_000;

interface Toast {
  readonly tone: Tone;
  readonly content: ReactNode;
}

export interface Overlays {
  open(dialog: ReactElement): void;
  close(): void;
  toast(tone: Tone, content: ReactNode): void;
}

const OverlayContext = createContext<Overlays | null>(null);

export function useOverlays(): Overlays {
  const overlays = useContext(OverlayContext);
  if (!overlays) throw new Error('Dialogs need an OverlayHost around them.');
  return overlays;
}

/** Holds the dialog above the pages, so that it outlives the live row or alert that opened it. */
export function OverlayHost({ children }: { children: ReactNode }): ReactElement {
  const [dialog, setDialog] = useState<ReactElement>();
  const [toast, setToast] = useState<Toast>();
  const overlays = useMemo(
    (): Overlays => ({
      open: setDialog,
      close: (): void => setDialog(undefined),
      toast: (tone, content): void => setToast({ tone, content }),
    }),
    [],
  );
  useEffect(() => {
    const timer = toast && setTimeout(() => setToast(undefined), TOAST_MS);
    return (): void => clearTimeout(timer);
  }, [toast]);
  useEffect(() => {
    // A dialog belongs to the page that the Back button leaves.
    addEventListener('popstate', overlays.close);
    return (): void => removeEventListener('popstate', overlays.close);
  }, [overlays]);
  const dismiss = <Button look="quiet" icon={X} label="Dismiss" onClick={(): void => setToast(undefined)} />;
  return (
    <OverlayContext value={overlays}>
      {children}
      {dialog}
      <div className="toasts" role="status">
        {toast && (
          <Notice tone={toast.tone} action={dismiss}>
            {toast.content}
          </Notice>
        )}
      </div>
    </OverlayContext>
  );
}
