import { type ComponentProps, type ReactElement, useId } from 'react';

interface FieldProps {
  readonly label: string;
  readonly hint?: string;
  readonly value: string;
  readonly onChange: (value: string) => void;
}

type TextProps = FieldProps &
  Omit<ComponentProps<'input'>, 'value' | 'onChange'> & { readonly suggestions?: readonly string[] };

export function TextField({ label, hint, onChange, suggestions, ...input }: TextProps): ReactElement {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      <input
        id={id}
        autoComplete="off"
        autoCapitalize="none"
        spellCheck={false}
        aria-describedby={hint && `${id}-hint`}
        list={suggestions && `${id}-list`}
        onChange={(event): void => onChange(event.target.value)}
        {...input}
      />
      {suggestions && (
        <datalist id={`${id}-list`}>
          {suggestions.map((suggestion) => (
            <option key={suggestion} value={suggestion} />
          ))}
        </datalist>
      )}
      {hint && (
        <span id={`${id}-hint`} className="hint">
          {hint}
        </span>
      )}
    </div>
  );
}

interface SelectProps extends FieldProps {
  readonly options: readonly string[];
  /** What the empty value is called, if it may be chosen. */
  readonly none?: string;
  readonly hideLabel?: boolean;
}

export function SelectField({ label, value, onChange, options, none, hideLabel }: SelectProps): ReactElement {
  const id = useId();
  // A value from the URL stays visible even if it is no longer on offer.
  const all = [...new Set([...options, value])].filter(Boolean);
  return (
    <div className="field">
      <label htmlFor={id} className={hideLabel ? 'visually-hidden' : undefined}>
        {label}
      </label>
      <select id={id} value={value} onChange={(event): void => onChange(event.target.value)}>
        {none && <option value="">{none}</option>}
        {all.map((option) => (
          <option key={option} value={option}>
            {option}
          </option>
        ))}
      </select>
    </div>
  );
}

interface CheckProps {
  readonly label: string;
  readonly checked: boolean;
  readonly onChange: (checked: boolean) => void;
}

export function CheckField({ label, checked, onChange }: CheckProps): ReactElement {
  return (
    <label className="check">
      <input type="checkbox" checked={checked} onChange={(event): void => onChange(event.target.checked)} />
      {label}
    </label>
  );
}

interface SegmentedProps<Value extends string> {
  readonly label: string;
  /** Each value with its caption. */
  readonly options: Readonly<Record<Value, string>>;
  readonly value: Value;
  readonly onChange: (value: Value) => void;
}

export function Segmented<Value extends string>({
  label,
  options,
  value,
  onChange,
}: SegmentedProps<Value>): ReactElement {
  const name = useId();
  return (
    <div className="segmented" role="radiogroup" aria-label={label}>
      {(Object.keys(options) as Value[]).map((option) => (
        <label key={option}>
          <input type="radio" name={name} checked={option === value} onChange={(): void => onChange(option)} />
          {options[option]}
        </label>
      ))}
    </div>
  );
}
