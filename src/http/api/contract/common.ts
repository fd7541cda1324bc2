import { z } from 'zod';

/** JSON can spell half of a surrogate pair and UTF-8 cannot, so no SQL could name what was made with one. */
export const Unicode = z.string().refine((value) => !/\p{Surrogate}/u.test(value), 'it must be well-formed Unicode');

/** Both protocols end their strings with NUL, so one inside would begin another field. */
export function text(maxLength: number): z.ZodString {
  return Unicode.min(1)
    .max(maxLength)
    .regex(/^[^\0]*$/, 'it must not hold a NUL character');
}

export const Name = text(256);
export const Sql = text(262_144);
export const Digest = z.string().regex(/^[0-9a-f]{32}$/, 'it must be 32 hexadecimal digits');
export const Instant = z.string().describe('ISO 8601, in UTC');
export const Engine = z.enum(['postgres', 'mysql', 'duckdb', 'trino']);
export const Nothing = z.object({});

export function limit(usual: number, most: number): z.ZodDefault<z.ZodCoercedNumber> {
  return z.coerce.number().int().min(1).max(most).default(usual);
}

export const Failure = z.object({
  error: z.object({
    message: z.string(),
    field: z.string().optional().describe('The part of the request that is wrong, such as `calls.0.arguments`'),
    sql_state: z.string().optional(),
    hint: z.string().optional(),
    stack: z.string().optional().describe('Only under stack-trace-visible'),
  }),
});
export type Failure = z.infer<typeof Failure>;

/** One method and path. Its schemas validate the request, type the handler and make the OpenAPI description. */
export interface Route {
  readonly summary: string;
  /** Who may ask. A user gets only the rows of their own account. */
  readonly access: 'anyone' | 'user' | 'admin';
  readonly params?: z.ZodObject;
  readonly query?: z.ZodObject;
  readonly body?: z.ZodObject;
  /** A string is a CSV file. */
  readonly response: z.ZodType;
}

export type Routes = Readonly<Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /api/${string}`, Route>>;
