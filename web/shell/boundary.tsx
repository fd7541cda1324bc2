import { Component, type ReactNode } from 'react';
import { Button } from '../ui/button';
import { Notice } from '../ui/notice';

interface State {
  readonly failed: boolean;
}

/** A page that cannot be drawn, as when an upgrade has replaced its script, leaves the rest of the console working. */
export class Boundary extends Component<{ children: ReactNode }, State> {
  override state: State = { failed: false };

  static getDerivedStateFromError(): State {
    return { failed: true };
  }

  override render(): ReactNode {
    if (!this.state.failed) return this.props.children;
    return (
      <Notice
        tone="bad"
        action={
          <Button compact onClick={(): void => location.reload()}>
            Reload
          </Button>
        }
      >
        This page could not be shown.
      </Notice>
    );
  }
}
