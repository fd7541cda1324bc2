import { z } from 'zod';
import type { Routes } from './common.js';

export const Property = z.object({
  name: z.string(),
  type: z.string(),
  value: z.string().nullable().describe('With passwords masked'),
  default_value: z.string().nullable(),
  source: z.string().describe('`default`, `command line`, or FILE:LINE'),
  applies_to: z.string(),
  effect: z.string(),
});
export type Property = z.infer<typeof Property>;

export const PROPERTY_ROUTES = {
  'GET /api/properties': {
    summary: 'Every property, with its value, source and effect',
    access: 'user',
    response: z.object({ properties: z.array(Property) }),
  },
} as const satisfies Routes;
