import { z } from 'zod';
import { Failure, type Route } from './contract/common.js';
import { ROUTES } from './contract/index.js';

type Schema = z.core.JSONSchema.BaseSchema;

const ACCESS: Readonly<Record<Route['access'], string>> = {
  anyone: 'Needs no login.',
  user: "Needs a login. Only admins see other accounts' statements.",
  admin: 'For admins only.',
};

/** The OpenAPI description, made from the schemas that validate requests. */
export function describeApi(version: string): Record<string, unknown> {
  const paths: Record<string, object> = {};
  for (const [name, route] of Object.entries<Route>(ROUTES)) {
    const [method, url] = name.split(' ') as [string, string];
    const path = url.replace(/:(\w+)/g, '{$1}');
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(name, route) };
  }
  return {
    openapi: '3.1.0',
    info: { title: 'Sluice', version },
    paths,
    security: [{ basic: [] }, { session: [] }],
    components: {
      schemas: { Failure: schemaOf(Failure, 'output') },
      securitySchemes: {
        basic: { type: 'http', scheme: 'basic', description: 'A database account, as `user` or `user@warehouse`' },
        session: { type: 'apiKey', in: 'cookie', name: 'sluice_session', description: 'Its name ends in `_PORT`' },
      },
    },
  };
}

function operationOf(name: string, { summary, access, params, query, body, response }: Route): object {
  const type = response instanceof z.ZodString ? 'text/csv' : 'application/json';
  const failure = { 'application/json': { schema: { $ref: '#/components/schemas/Failure' } } };
  return {
    operationId: name.toLowerCase().replace(' /api', '').replace(/\W+/g, '_'),
    summary,
    description: ACCESS[access],
    security: access === 'anyone' ? [] : undefined,
    parameters: [...parametersOf(params, 'path'), ...parametersOf(query, 'query')],
    requestBody: body && { required: true, content: { 'application/json': { schema: schemaOf(body, 'input') } } },
    responses: {
      200: { description: 'Success', content: { [type]: { schema: schemaOf(response, 'output') } } },
      default: { description: 'A refusal or a fault', content: failure },
    },
  };
}

function parametersOf(object: z.ZodObject | undefined, place: 'path' | 'query'): object[] {
  const { properties = {}, required = [] } = object ? schemaOf(object, 'input') : {};
  return Object.entries(properties).map(([name, schema]) => ({
    name,
    in: place,
    required: place === 'path' || required.includes(name),
    schema,
  }));
}

function schemaOf(type: z.ZodType, io: 'input' | 'output'): Schema {
  // Later releases may add fields to an answer, so a generated client must not refuse unknown ones.
  const override = ({ jsonSchema }: { jsonSchema: Schema }): void => {
    if (io === 'output' && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
  };
  const { $schema: _dialect, ...schema } = z.toJSONSchema(type, { io, override });
  return schema;
}
