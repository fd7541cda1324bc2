import { SqlError } from '../../errors.js';

const SYNTAX_ERROR = '42601';

/** Only ASCII letters fold: the text holds one character per byte. */
export function settingName(text: string): string {
  return text.replace(/[A-Z]+/g, (letters) => letters.toLowerCase());
}

/** The settings in the start-up parameter `options`, which is a server process's command line. */
export function parseOptions(options: string): Map<string, string> {
  const settings = new Map<string, string>();
  const words = (options.match(/(?:\\.?|[^ \t\n\v\f\r\\])+/gs) ?? []).map((word) => word.replace(/\\(.?)/gs, '$1'));
  for (let index = 0; index < words.length; index++) {
    const word = words[index] as string;
    if (word === '--' && index === words.length - 1) break;
    const flag = word.slice(0, 2);
    const argument = word.slice(2) || (flag === '-c' ? words[++index] : undefined);
    if ((flag !== '-c' && flag !== '--') || argument === undefined) {
      throw new SqlError(SYNTAX_ERROR, `invalid command-line argument for server process: ${word}`, {
        hint: 'Sluice takes -c name=value and --name=value in "options".',
      });
    }
    const equals = argument.indexOf('=');
    if (equals < 0) throw new SqlError(SYNTAX_ERROR, `${flag === '-c' ? '-c ' : flag}${argument} requires a value`);
    settings.set(settingName(argument.slice(0, equals)).replaceAll('-', '_'), argument.slice(equals + 1));
  }
  return settings;
}
