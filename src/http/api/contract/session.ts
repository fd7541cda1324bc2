import { z } from 'zod';
import { Engine, Instant, Name, Nothing, type Routes, text } from './common.js';

export const Session = z.object({
  user: z.string(),
  warehouse: z.string(),
  database: z.string(),
  engine: Engine,
  is_admin: z.boolean(),
  expires_at: Instant,
  version: z.string().describe("Sluice's version"),
});
export type Session = z.infer<typeof Session>;

export const SESSION_ROUTES = {
  'POST /api/session': {
    summary: 'Log in with a database account, and get a session cookie',
    access: 'anyone',
    body: z.strictObject({
      user: Name,
      password: text(8192),
      warehouse: Name.optional().describe("Default: the user's default warehouse"),
      database: Name.optional().describe("Default: the database in the warehouse's URL"),
    }),
    response: Session,
  },
  'GET /api/session': { summary: 'The account that is logged in', access: 'user', response: Session },
  'DELETE /api/session': { summary: 'Log out', access: 'anyone', response: Nothing },
} as const satisfies Routes;
