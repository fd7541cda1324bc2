import { writeFileSync } from 'node:fs';
import { referenceMarkdown } from '../src/config/reference.js';

writeFileSync('docs/properties.md', referenceMarkdown());
