import type { ReactElement } from 'react';
import { call, callsOn } from './change';
import { ChangeDialog } from './change-dialog';

interface OfQueue {
  readonly warehouse: string;
  readonly queue: string;
}

export function ClearQueue({ warehouse, queue }: OfQueue): ReactElement {
  const change = callsOn(warehouse, [call('hg_clear_query_queue', queue)]);
  return (
    <ChangeDialog isDangerous title={`Clear ${queue}`} verb="Clear queue" change={change}>
      <p>Every statement that waits in this queue fails at once. Those that are running go on.</p>
    </ChangeDialog>
  );
}

export function DropQueue({ warehouse, queue }: OfQueue): ReactElement {
  const change = callsOn(warehouse, [call('hg_drop_query_queue', queue)]);
  return (
    <ChangeDialog isDangerous title={`Drop ${queue}`} verb="Drop queue" change={change}>
      <p>Its classifiers are dropped with it, and the statements that wait in it fail.</p>
    </ChangeDialog>
  );
}

export function DropClassifier({ warehouse, queue, name }: OfQueue & { name: string }): ReactElement {
  const change = callsOn(warehouse, [call('hg_drop_classifier', queue, name)]);
  return (
    <ChangeDialog isDangerous title={`Drop ${name}`} verb="Drop classifier" change={change}>
      <p>
        The statements that it sent to {queue} go to the next classifier that matches, or else to the default queue.
      </p>
    </ChangeDialog>
  );
}

export function ResumeWarehouse({ warehouse }: { warehouse: string }): ReactElement {
  const change = callsOn(warehouse, [call('hg_resume_warehouse', warehouse)]);
  return (
    <ChangeDialog title={`Resume ${warehouse}`} verb="Resume" change={change}>
      <p>It takes statements again, beginning with any that it holds.</p>
    </ChangeDialog>
  );
}
