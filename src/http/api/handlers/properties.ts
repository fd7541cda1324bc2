import type { Handlers } from '../handler.js';

export const PROPERTY_HANDLERS: Handlers<'GET /api/properties'> = {
  'GET /api/properties': ({ sources }) => ({ properties: [...sources.properties()] }),
};
