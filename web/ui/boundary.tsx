import { Component, type ReactNode } from 'react';
import { Button } from './button';
import { Notice } from './notice';

interface State {
  readonly failed: boolean;
}

/** A part that cannot be drawn, as when a restart or an upgrade keeps its script away, leaves the rest working. */
export class Boundary extends Component<{ part: string; children: ReactNode }, State> {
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
        {this.props.part} could not be shown.
      </Notice>
    );
  }
}
