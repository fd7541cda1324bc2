import { parseTablePattern } from '../admission/table-pattern.js';
import { BadValue } from './config-error.js';
import type { ValueType } from './value-types.js';

/** A name as SQL reads it, so that it can equal the catalog's. `forms` has one part more in each entry. */
export function sqlName(name: string, forms: readonly string[]): ValueType<string> {
  return {
    name,
    takesQuotes: true,
    parse(text): string {
      const parts = parseTablePattern(text);
      if (parts !== undefined && parts.length <= forms.length) return parts.join('.');
      throw new BadValue(`each item must be ${forms.join(' or ')}, with commas between items`);
    },
  };
}
