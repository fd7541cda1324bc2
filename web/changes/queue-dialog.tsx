import { type ReactElement, useState } from 'react';
import type { Call, Queue } from '../data/contract';
import { NO_LIMIT } from '../lib/queues';
import { CheckField, SelectField, TextField } from '../ui/fields';
import { call, callsOn } from './change';
import { ChangeDialog } from './change-dialog';
import { fieldGroups, type QueueField } from './queue-fields';
import { type Definitions, WithQueues } from './with-queues';

/** Only the properties that the user has touched. An empty text asks for the default. */
type Edits = Readonly<Record<string, string>>;

function propertyCalls(name: string, edits: Edits, present: Queue['properties']): Call[] {
  return Object.entries(edits).flatMap(([key, text]) => {
    const value = text.trim();
    if (value === String(present[key] ?? '')) return [];
    return value === ''
      ? call('hg_remove_query_queue_property', name, key)
      : call('hg_set_query_queue_property', name, key, value);
  });
}

interface Props {
  readonly warehouse: string;
  /** Without one, it makes a new queue. */
  readonly queue?: string;
}

export function QueueDialog(props: Props): ReactElement {
  const title = props.queue === undefined ? 'New queue' : `Edit ${props.queue}`;
  return (
    <WithQueues title={title}>
      {(definitions): ReactElement => <QueueForm {...props} title={title} definitions={definitions} />}
    </WithQueues>
  );
}

function QueueForm({
  title,
  definitions,
  ...props
}: Props & { title: string; definitions: Definitions }): ReactElement {
  const { queues, property_defaults: defaults, engine_properties: engineProperties } = definitions;
  const [warehouse, setWarehouse] = useState(props.warehouse);
  const [name, setName] = useState(props.queue ?? '');
  const [isNew, setIsNew] = useState(props.queue === undefined);
  const [edits, setEdits] = useState<Edits>({});
  const warehouses = [...new Set(queues.map((each) => each.warehouse))];
  const present =
    (!isNew && queues.find((each) => each.warehouse === warehouse && each.name === name)?.properties) || {};
  const calls = [...(isNew ? [call('hg_create_query_queue', name)] : []), ...propertyCalls(name, edits, present)];

  const isShown = ({ name: key }: { name: string }): boolean => key in present || key in edits;

  const input = ({ key, label, hint }: QueueField): ReactElement => {
    const usual = defaults[key];
    const value = edits[key] ?? (present[key] === NO_LIMIT ? '' : String(present[key] ?? ''));
    const edit = (text: string): void => setEdits({ ...edits, [key]: text });
    if (typeof usual === 'boolean') {
      const toggle = (checked: boolean): void => edit(checked === usual ? '' : String(checked));
      return <CheckField key={key} label={label} checked={value ? value === 'true' : usual} onChange={toggle} />;
    }
    const placeholder =
      usual !== NO_LIMIT ? String(usual ?? 'As configured') : key.startsWith('big_query') ? 'Off' : 'No limit';
    return (
      <TextField
        key={key}
        label={label}
        hint={hint}
        title={key}
        placeholder={placeholder}
        value={value}
        onChange={edit}
      />
    );
  };

  return (
    <ChangeDialog
      title={title}
      verb={isNew ? 'Create queue' : 'Apply'}
      change={name ? callsOn(warehouse, calls) : undefined}
      onPartlyDone={(): void => setIsNew(false)}
    >
      {isNew && (
        <div className="fields">
          <TextField label="Name" required value={name} onChange={setName} />
          {warehouses.length > 1 && (
            <SelectField label="Warehouse" options={warehouses} value={warehouse} onChange={setWarehouse} />
          )}
        </div>
      )}
      {fieldGroups(Object.keys(defaults)).map((group) => (
        <fieldset key={group.title}>
          <legend>{group.title}</legend>
          <div className="fields">{group.fields.map(input)}</div>
        </fieldset>
      ))}
      <fieldset>
        <legend>Engine properties</legend>
        <div className="fields">
          {engineProperties.filter(isShown).map(({ name: key, expects }) => input({ key, label: key, hint: expects }))}
          <SelectField
            label="Add an engine property"
            none="Choose…"
            options={engineProperties.filter((each) => !isShown(each)).map((each) => each.name)}
            value=""
            onChange={(key): void => setEdits({ ...edits, [key]: '' })}
          />
        </div>
      </fieldset>
    </ChangeDialog>
  );
}
