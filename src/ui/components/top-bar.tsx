import type { ComponentChildren, VNode } from 'preact';

const THEME_KEY = 'aaa-theme';
const page = document.documentElement;

/** A browser may refuse storage, and the theme then lasts as long as the page. */
function withStorage(use: (storage: Storage) => void): void {
  try {
    use(localStorage);
  } catch {}
}

withStorage((storage) => {
  const theme = storage.getItem(THEME_KEY);
  if (theme) page.dataset.theme = theme;
});

/** Choosing what the system prefers goes back to following the system. */
function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light';
  const theme = (page.dataset.theme ?? system) === 'dark' ? 'light' : 'dark';
  if (theme === system) delete page.dataset.theme;
  else page.dataset.theme = theme;
  withStorage((storage) => (theme === system ? storage.removeItem(THEME_KEY) : storage.setItem(THEME_KEY, theme)));
  dispatchEvent(new Event('themechange'));
}

export function TopBar({ children }: { children?: ComponentChildren }): VNode {
  return (
    <header class="top">
      <div class="page">
        <span class="brand">
          <svg viewBox="0 0 20 20" aria-hidden="true">
            <rect width="20" height="20" rx="5" />
            <path d="M5.5 10.5l3 3 6-7" />
          </svg>
          <span>aaa-eval</span>
        </span>
        {children}
        <button type="button" class="icon" aria-label="Switch between light and dark" onClick={switchTheme}>
          <svg viewBox="0 0 20 20" aria-hidden="true">
            <circle cx="10" cy="10" r="7" />
            <path d="M10 3a7 7 0 0 1 0 14z" />
          </svg>
        </button>
      </div>
    </header>
  );
}
