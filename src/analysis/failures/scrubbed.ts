// Scrubs reasons and errors. That needs their runs, since only a run may show that a word in them is a name.
import { grouped } from '../../core/grouped.js';
import type { Redactor } from '../../core/redaction/redactor.js';
import { learnValuesQuotedIn } from '../../core/redaction/run-values.js';
import { eachRun, type Store } from '../../store/store.js';
import type { Lead } from './leads.js';
import { gistOf } from './wording.js';

/** The gist of each lead's text. A lead whose text has been erased since it was read is left out. */
export type Scrub = (leads: readonly Lead[]) => Promise<Map<Lead, string>>;

export function scrubberOf(store: Store, redactor: Redactor): Scrub {
  return async (leads) => {
    const byRun = grouped(leads, ({ run }) => run.id);
    const at = Array.from(byRun, ([id, own]) => ({ id, startedAt: (own[0] as Lead).run.startedAt }));
    const texts = new Map<Lead, string>();
    if (at.length === 0) return texts;
    for await (const { run, verdicts } of eachRun(store, { at, limit: at.length })) {
      for (const lead of run.erased ? [] : (byRun.get(run.id) ?? [])) {
        const { text, verdict } = lead.symptom;
        // A session loses its reasons when any of its turns is erased.
        if (text === null || (verdict && !verdicts.some(({ reason }) => reason === verdict.reason))) continue;
        const scope = redactor.scope();
        learnValuesQuotedIn(text, run, scope);
        texts.set(lead, gistOf(scope.text(text)));
      }
    }
    return texts;
  };
}
