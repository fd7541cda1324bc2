import { type ReactElement, useState } from 'react';
import { DEFAULT_QUEUE, NO_LIMIT } from '../lib/queues';
import { Segmented, SelectField, TextField } from '../ui/fields';
import { Notice } from '../ui/notice';
import { SqlBlock } from '../ui/sql';
import type { Change } from './change';
import { ChangeDialog } from './change-dialog';
import { type Definitions, WithQueues } from './with-queues';

const TITLE = 'Give this statement a queue';
const MODES = { limit: 'Limit it', move: 'Use a queue', block: 'Block it' } as const;

/** What a statement in flight, a logged one and a workload all have. */
export interface Digested {
  readonly warehouse: string;
  readonly digest: string;
  readonly query: string;
}

export function DigestDialog({ statement }: { statement: Digested }): ReactElement {
  return (
    <WithQueues title={TITLE}>
      {(definitions): ReactElement => <DigestForm statement={statement} definitions={definitions} />}
    </WithQueues>
  );
}

function DigestForm({ statement, definitions }: { statement: Digested; definitions: Definitions }): ReactElement {
  const { warehouse, digest, query } = statement;
  const queues = definitions.queues.filter((each) => each.warehouse === warehouse && each.name !== DEFAULT_QUEUE);
  const [mode, setMode] = useState<keyof typeof MODES>('limit');
  const [name, setName] = useState(`digest_${digest.slice(0, 8)}`);
  const [running, setRunning] = useState('1');
  const [waiting, setWaiting] = useState('10');
  const [chosen, setChosen] = useState('');

  const limitOf = (text: string): number => (text === '' ? NO_LIMIT : Number(text));
  const target = {
    limit: { queue: name, max_concurrency: limitOf(running), max_queue_size: limitOf(waiting) },
    move: { queue: chosen },
    block: { queue: name, max_concurrency: 0, max_queue_size: 0 },
  }[mode];
  const change: Change = {
    route: 'PUT /api/digests/:digest/queue',
    parts: { params: { digest }, body: { warehouse, ...target } },
  };
  const number = { type: 'number', min: 0, placeholder: 'No limit' };

  return (
    <ChangeDialog
      title={TITLE}
      verb={mode === 'block' ? 'Block' : 'Apply'}
      isDangerous={mode === 'block'}
      change={target.queue ? change : undefined}
    >
      <div className="stack tight">
        <SqlBlock sql={query} />
        <p className="hint">
          From now on, this holds for the statement with any values and from any user. Those already running or waiting
          stay where they are, and a fixed plan skips all queues.
        </p>
      </div>
      <div>
        <Segmented label="What to do" options={MODES} value={mode} onChange={setMode} />
      </div>
      <div className="fields">
        {mode === 'move' ? (
          <SelectField
            label="Queue"
            none="Choose…"
            options={queues.map((each) => each.name)}
            value={chosen}
            onChange={setChosen}
          />
        ) : (
          <TextField label="Name of its queue" required value={name} onChange={setName} />
        )}
        {mode === 'limit' && <TextField label="Run at once" {...number} value={running} onChange={setRunning} />}
        {mode === 'limit' && <TextField label="May wait" {...number} value={waiting} onChange={setWaiting} />}
      </div>
      {mode !== 'move' && queues.some((each) => each.name === name) && (
        <Notice tone="warn">This queue exists. The new limits will hold for everything in it.</Notice>
      )}
      {mode === 'block' && <Notice tone="neutral">The statement will be refused until you drop this queue.</Notice>}
    </ChangeDialog>
  );
}
