const DECIMAL = /^([+-]?)(\d{1,40})(?:\.(\d{0,40}))?$/;

export function scaleOf(text: string): number {
  const point = text.indexOf('.');
  return point < 0 ? 0 : text.length - point - 1;
}

/** A decimal number in units of the digit at `scale`. Undefined if it is none, or would have to be rounded. */
export function readAmount(text: string, scale: number): bigint | undefined {
  const [, sign, whole, fraction = ''] = DECIMAL.exec(text) ?? [];
  if (whole === undefined || (fraction.length > scale && /[1-9]/.test(fraction.slice(scale)))) return undefined;
  return BigInt(sign + whole + fraction.slice(0, scale).padEnd(scale, '0'));
}

export function showAmount(units: bigint, scale: number): string {
  if (scale === 0) return units.toString();
  const digits = (units < 0n ? -units : units).toString().padStart(scale + 1, '0');
  return `${units < 0n ? '-' : ''}${digits.slice(0, -scale)}.${digits.slice(-scale)}`;
}

/** For values of any length. The result has the digits of the first. */
export function subtract(value: string, amount: string): string {
  const scale = scaleOf(value);
  const units = readAmount(amount, scale);
  if (units === undefined) throw new Error(`${amount} has more digits than ${value}`);
  return showAmount(BigInt(value.replace('.', '')) - units, scale);
}
