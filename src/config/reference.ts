import { effectAnywhere, isControl } from './engine-effects.js';
import type { Property } from './property.js';
import { SECTIONS } from './registry/index.js';

const PREFACE = `# Properties

<!-- Generated from src/config/registry by \`npm run docs\`. -->

[Configuration](configuration.md) describes the file and how values are written. \`NAME\` stands for the name of a
warehouse. A reload applies a change, except to the properties that need a restart.
`;

/** One property, for a terminal. */
export function describeProperty(name: string, property: Property): string {
  return `${name}\n  ${typeOf(property)}; default: ${defaultOf(property)}\n  ${effectOf(name, property)}`;
}

/** The text of docs/properties.md. */
export function referenceMarkdown(): string {
  const sections = Object.entries(SECTIONS).map(([title, group]) => {
    const rows = Object.entries<Property>(group).map(([name, property]) => {
      const initial = property.default ? `\`${property.default}\`` : defaultOf(property);
      return `| \`${name}\` | ${typeOf(property)} | ${initial} | ${effectOf(name, property)} |\n`;
    });
    return `## ${title}\n\n| Property | Type | Default | Effect |\n|---|---|---|---|\n${rows.join('')}`;
  });
  return [PREFACE, ...sections].join('\n');
}

function typeOf({ type }: Property): string {
  return type.range === undefined ? type.name : `${type.name} (${type.range})`;
}

function defaultOf(property: Property): string {
  if (property.default !== undefined) return property.default || 'empty';
  return property.whenUnset === undefined ? 'unset' : `unset: ${property.whenUnset}`;
}

export function effectOf(name: string, property: Property): string {
  const effect = isControl(property) ? effectAnywhere(name, property) : property.effect;
  return property.needsRestart ? `${effect} A change needs a restart.` : effect;
}
