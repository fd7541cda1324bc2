import type { IncomingHttpHeaders } from 'node:http';
import { ApiError } from '../api/api-error.js';

/**
 * Browsers add Basic credentials even to requests that another site makes, and to a cookie another port of this host
 * is the same site. So each request must come from this very origin, or from something that is no browser.
 */
export function refuseCrossSite({ origin, host, 'sec-fetch-site': site }: IncomingHttpHeaders): void {
  // Browsers send Sec-Fetch-Site only to HTTPS and loopback, but Origin with every request that can change something.
  const isOurs =
    site === undefined
      ? origin === undefined || (URL.canParse(origin) && new URL(origin).host === host)
      : site === 'same-origin' || site === 'none';
  if (!isOurs) throw new ApiError(403, 'requests from other sites are refused');
}
