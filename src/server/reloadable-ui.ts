import { type WebUi, webUi } from './api/routes.js';
import type { StageSettings } from './stages.js';

export interface ReloadableUi extends WebUi {
  /** New requests get these settings and a new query thread. The old one ends once it has given its answers. */
  change(settings: StageSettings): void;
}

export function reloadableUi(first: StageSettings): ReloadableUi {
  let current = webUi(first);
  /** Each that is not closed, with the number of requests that it is answering. */
  const open = new Map([[current, 0]]);

  function count(ui: WebUi, change: number): void {
    const requests = (open.get(ui) ?? 0) + change;
    if (requests > 0 || ui === current) return void open.set(ui, requests);
    open.delete(ui);
    void ui.close();
  }

  return {
    answer(...request) {
      const ui = current;
      count(ui, 1);
      return ui.answer(...request).finally(() => count(ui, -1));
    },
    change(settings) {
      const former = current;
      current = webUi(settings);
      for (const ui of [current, former]) count(ui, 0);
    },
    close: async () => void (await Promise.all([...open.keys()].map((ui) => ui.close()))),
  };
}
