import { BadValue } from './config-error.js';
import { MASK, type ValueType } from './value-types.js';

export const redisUrl: ValueType<string> = {
  name: 'URL',
  secret: true,
  parse(text): string {
    const url = URL.parse(text);
    if (!url?.hostname || !/^rediss?:$/.test(url.protocol) || !/^(?:\/\d*)?$/.test(url.pathname)) {
      throw new BadValue('must be redis://user:password@host:port/number, or the same with rediss://');
    }
    // The driver would let any other override the gateway's own options, such as that no command is sent twice.
    if (!/^(?:\?family=[046])?$/.test(url.search)) throw new BadValue('takes no parameter but family=0, 4 or 6');
    return url.href;
  },
  show(href): string {
    const url = new URL(href);
    url.password &&= MASK;
    return url.href;
  },
};
