// The page and its filters are kept in the URL's fragment, as in #/activity?queue=reports, so any view can be shared.
import { useSyncExternalStore } from 'react';

export type Params = Readonly<Record<string, string | null | undefined>>;

function subscribe(onChange: () => void): () => void {
  addEventListener('hashchange', onChange);
  return () => removeEventListener('hashchange', onChange);
}

const currentPath = (): string => location.hash.slice(1).split('?')[0] || '/';
const currentParams = (): URLSearchParams => new URLSearchParams(/\?(.*)/.exec(location.hash)?.[1]);

export function usePath(): string {
  return useSyncExternalStore(subscribe, currentPath);
}

export function useParam(name: string): string | undefined {
  return useSyncExternalStore(subscribe, () => currentParams().get(name) || undefined);
}

/** Anything but one of the choices counts as the first. */
export function useChoice<Choice extends string>(name: string, choices: readonly [Choice, ...Choice[]]): Choice {
  const value = useParam(name);
  return choices.find((choice) => choice === value) ?? choices[0];
}

/** The chosen warehouse goes along from page to page. */
export function linkTo(path: string, params: Params = {}): string {
  const all = Object.entries({ warehouse: currentParams().get('warehouse'), ...params });
  const search = new URLSearchParams(all.flatMap(([name, value]) => (value ? [[name, value]] : []))).toString();
  return `#${path}${search && `?${search}`}`;
}

/** The present view, with some parameters changed. */
export function linkWith(params: Params): string {
  return linkTo(currentPath(), { ...Object.fromEntries(currentParams()), ...params });
}

/** Adds no entry to the browser's history, and tells React at once, or a field being typed in would lose its caret. */
export function setParams(params: Params): void {
  history.replaceState(null, '', linkWith(params));
  dispatchEvent(new HashChangeEvent('hashchange'));
}
