// Scrubs reasons and errors. That needs their runs, since only a run may show that a word in them is a name.
import { grouped } from '../../core/grouped.js';
import type { Redactor } from '../../core/redaction/redactor.js';
import { learnValuesQuotedIn } from '../../core/redaction/run-values.js';
import type { CallScope } from '../../llm/call-scope.js';
import { eachRun, type Store } from '../../store/store.js';
import type { Cluster } from './alike.js';
import type { Lead, Pattern } from './leads.js';
import { gistOf, withoutValues } from './wording.js';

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

/** Has a model sort some of one family's patterns. It is sent only `textsToSend`. */
export type SortFamily = (patterns: readonly Pattern[], scrub: Scrub, scope: CallScope) => Promise<Cluster[]>;

export async function textsToSend(
  patterns: readonly Pattern[],
  scrub: Scrub,
): Promise<{ pattern: Pattern; text: string }[]> {
  const texts = await scrub(patterns.map(({ leads }) => leads[0] as Lead));
  return patterns.flatMap((pattern) => {
    const text = texts.get(pattern.leads[0] as Lead);
    return text ? { pattern, text: withoutValues(text, (word) => pattern.text.includes(word)) } : [];
  });
}
