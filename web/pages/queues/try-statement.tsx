import { useMutation } from '@tanstack/react-query';
import { type ReactElement, type SyntheticEvent, useId, useState } from 'react';
import type { ResponseOf, Verdict } from '../../data/contract';
import { request } from '../../data/request';
import { useSession } from '../../data/session';
import { sentence } from '../../lib/format';
import { Badge } from '../../ui/badge';
import { Button } from '../../ui/button';
import { Card } from '../../ui/card';
import { TextField } from '../../ui/fields';
import { ErrorNotice, Notice } from '../../ui/notice';
import { Table } from '../../ui/table';

type Explanation = ResponseOf<'POST /api/explain'>;

export function TryStatement({ warehouse }: { warehouse: string }): ReactElement {
  const session = useSession();
  const id = useId();
  const [sql, setSql] = useState('');
  const [user, setUser] = useState('');
  const [application, setApplication] = useState('');
  const body = { sql, warehouse, user: user || undefined, application_name: application || undefined };
  const explain = useMutation({ mutationFn: (): Promise<Explanation> => request('POST /api/explain', { body }) });
  const submit = (event: SyntheticEvent): void => {
    event.preventDefault();
    explain.mutate();
  };
  return (
    <Card title="Where would it land?" note={`Paste a statement to classify it on ${warehouse}. It is not run.`}>
      <form className="card-body stack tight" onSubmit={submit}>
        <div className="field">
          <label htmlFor={id}>Statement</label>
          <textarea
            id={id}
            rows={3}
            required
            spellCheck={false}
            value={sql}
            onChange={(event): void => setSql(event.target.value)}
          />
        </div>
        <div className="row baseline">
          <TextField label="As user" placeholder={session.user} value={user} onChange={setUser} />
          <TextField label="From application" placeholder="None" value={application} onChange={setApplication} />
          <Button submits disabled={explain.isPending}>
            Find its queue
          </Button>
        </div>
        {explain.error && <ErrorNotice error={explain.error} />}
        <div role="status">{explain.data && <Landing explanation={explain.data} />}</div>
      </form>
      {explain.data?.verdicts.some(({ classifier }) => classifier !== null) && (
        <Reasons verdicts={explain.data.verdicts} />
      )}
    </Card>
  );
}

function Landing({ explanation }: { explanation: Explanation }): ReactElement | undefined {
  const chosen = explanation.verdicts.find((verdict) => verdict.chosen);
  if (!chosen) return undefined;
  const { queue, classifier, reason, treatment } = chosen;
  return (
    <Notice tone="accent">
      <strong>{queue === null ? 'It is not queued.' : `It lands in ${queue}.`}</strong>{' '}
      {classifier === null ? sentence(reason) : `Classifier ${classifier} is the first to match.`}{' '}
      {treatment && sentence(treatment)}
      <p className="muted small">
        Digest <code>{explanation.digest}</code>
      </p>
    </Notice>
  );
}

function Reasons({ verdicts }: { verdicts: readonly Verdict[] }): ReactElement {
  return (
    <Table
      rows={verdicts.filter(({ classifier }) => classifier !== null)}
      keyOf={({ queue, classifier }): string => JSON.stringify([queue, classifier])}
      columns={[
        { title: 'Classifier', cell: ({ classifier }) => <span className="name">{classifier}</span> },
        { title: 'Queue', cell: ({ queue }) => <span className="name">{queue}</span> },
        {
          title: 'Result',
          cell: ({ chosen, matched }) => (
            <Badge tone={chosen ? 'good' : 'neutral'}>{chosen ? 'chosen' : matched ? 'passed over' : 'no match'}</Badge>
          ),
        },
        { title: 'Why', kind: 'main', cell: ({ reason }) => reason },
      ]}
    />
  );
}
