const TIME =
  /^(\d{4})-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])(?:[ T](?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})? ?(?:Z|[+-](?:0\d|1[0-3])(?::?[0-5]\d)?)?)?$/;

/** Whether it is an ISO 8601 date or time that exists, in a year that every kind of time column can hold. */
export function isPlainTime(text: string): boolean {
  const [, year = 0, month = 0, day = 0] = TIME.exec(text)?.map(Number) ?? [];
  return year > 1970 && year < 2038 && (day <= 28 || new Date(Date.UTC(year, month - 1, day)).getUTCDate() === day);
}
