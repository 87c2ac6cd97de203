// What becomes of the scores from outside when a late parent absorbs their run.
import { hash } from 'node:crypto';
import type { DatedFeedback } from '../../core/feedback.js';
import { grouped } from '../../core/grouped.js';
import type { RunHeader } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import { WITHDRAWN } from '../../core/verdict.js';
import { findRun, type Store, type StoredVerdict } from '../../store/store.js';

export interface Absorbed {
  /** For the run that took it in. A label is not among them, since its reviewer saw only a part of that run. */
  moved: DatedFeedback[];
  /** Tells sinks that they are gone from the withdrawn run. */
  withdrawals: ScoresRecord[];
}

/** Takes the header of a withdrawal, and gives the same again until the withdrawals are stored. */
export async function absorbed(store: Pick<Store, 'find'>, run: RunHeader): Promise<Absorbed> {
  const { verdicts = [], history = [] } = (await findRun(store, run.id)) ?? {};
  const all = [...verdicts, ...history]
    .filter(({ subject }) => subject === 'run')
    .sort((a, b) => b.scoredAt - a.scoredAt);
  const result: Absorbed = { moved: [], withdrawals: [] };
  for (const [slot, rivals] of grouped(all, ({ group, name, source, key }) => [group, name, source, key].join('\n'))) {
    const { group, name, version, source, key, status, value, passed, category, reason, author, scoredAt } =
      rivals[0] as StoredVerdict;
    if (source === 'code' || source === 'judge' || status !== 'scored') continue;
    const id = hash('sha256', `${run.id}${slot}${scoredAt}`).slice(0, 32);
    const skip = { status: 'skipped', code: WITHDRAWN, value: null, passed: null, reason: null } as const;
    const withdrawal = { id, name, version, ...skip, source, key, replaces: rivals.length };
    result.withdrawals.push({ run, group, chance: 1, scoredAt: scoredAt + 1, verdicts: [withdrawal] });
    if (source === 'reviewer') continue;
    result.moved.push({
      ...{ runId: run.id, name, group, source, author, storedKey: key, at: scoredAt, reason: reason ?? undefined },
      ...{ value: value ?? undefined, passed: passed ?? undefined, category: category ?? undefined },
    });
  }
  return result;
}
