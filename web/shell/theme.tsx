import { Moon, Sun, SunMoon } from 'lucide-react';
import { type ReactElement, useState } from 'react';
import { recall, remember } from '../lib/storage';
import { Button } from '../ui/button';

type Theme = 'system' | 'light' | 'dark';

const ICONS = { system: SunMoon, light: Sun, dark: Moon };
const NEXT = { system: 'dark', dark: 'light', light: 'system' } as const;

export function savedTheme(): Theme {
  const saved = recall('localStorage', 'theme');
  return saved === 'light' || saved === 'dark' ? saved : 'system';
}

export function applyTheme(theme: Theme): void {
  document.documentElement.dataset.theme = theme;
}

export function ThemeButton(): ReactElement {
  const [theme, setTheme] = useState(savedTheme);
  const next = NEXT[theme];
  const change = (): void => {
    setTheme(next);
    applyTheme(next);
    remember('localStorage', 'theme', next);
  };
  return <Button look="quiet" icon={ICONS[theme]} label={`Theme: ${theme}. Switch to ${next}`} onClick={change} />;
}
