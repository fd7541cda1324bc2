// A browser may forbid storage or have no room. The console then works all the same, and forgets.
type Place = 'localStorage' | 'sessionStorage';

export function recall(place: Place, key: string): string | undefined {
  try {
    return window[place].getItem(`sluice.${key}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function remember(place: Place, key: string, value: string | undefined): void {
  try {
    if (value === undefined) window[place].removeItem(`sluice.${key}`);
    else window[place].setItem(`sluice.${key}`, value);
  } catch {}
}
