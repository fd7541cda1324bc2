const MOST_SHOWN = 50;

/** Everything that is wrong with a configuration. Each problem starts with its place, and none holds a secret. */
export class ConfigError extends Error {
  override readonly name = 'ConfigError';

  constructor(readonly problems: readonly string[]) {
    const rest = problems.length > MOST_SHOWN ? [`and ${problems.length - MOST_SHOWN} more problems`] : [];
    super([...problems.slice(0, MOST_SHOWN), ...rest].join('\n'));
  }
}

/** Why a value cannot be used. The reason never repeats the value, which may be a secret. */
export class BadValue extends Error {}
