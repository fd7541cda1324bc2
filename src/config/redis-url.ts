import { BadValue } from './config-error.js';
import { MASK, type ValueType } from './value-types.js';

export const redisUrl: ValueType<string> = {
  name: 'URL',
  secret: true,
  parse(text): string {
    const url = URL.parse(text);
    if (url?.hostname && /^rediss?:$/.test(url.protocol) && /^(?:\/\d*)?$/.test(url.pathname)) return url.href;
    throw new BadValue('must be redis://user:password@host:port/number, or the same with rediss://');
  },
  show(href): string {
    const url = new URL(href);
    url.password &&= MASK;
    url.search = '';
    return url.href;
  },
};
