// Makes an ordinary record of scores out of a score from outside and its run.
import { hash } from 'node:crypto';
import { type DatedFeedback, keyOf } from '../../core/feedback.js';
import { Lru } from '../../core/lru.js';
import type { Redactor } from '../../core/redaction/redactor.js';
import { erasedScores, withoutReasons } from '../../core/remains.js';
import { headerOf, type Run } from '../../core/run.js';
import type { ScoresRecord } from '../../core/score-record.js';
import type { Verdict } from '../../core/verdict.js';
import { fitForExport } from '../scorer.js';
import type { Match } from './matching.js';

/** A score from outside comes from no metric, whose options its version would follow. */
const OUTSIDE_VERSION = 'outside';
/** How many records are remembered, since the store has them only a moment later. */
const REMEMBERED = 20_000;

/** The last score of those that replace each other. */
interface Latest {
  at: number;
  content: string;
  count: number;
}

function contentOf({ status, code, value, passed, category = null, reason }: Verdict): string {
  return hash('sha256', JSON.stringify([status, code, value, passed, category, reason]));
}

function verdictOf(feedback: DatedFeedback, subject: Run, redactor: Redactor | null): Verdict {
  const { name, source, instead, passed = null, category, reason = null, author, key } = feedback;
  const value = feedback.value ?? (passed === null ? null : Number(passed));
  const status = instead === undefined ? 'scored' : instead === 'error' ? 'error' : 'skipped';
  const verdict: Verdict = {
    ...{ name, version: OUTSIDE_VERSION, status, value, passed, reason, code: instead ?? null, source, category },
    // One author's key differs from trace to trace, so it does not link them once the name is erased.
    key: feedback.storedKey ?? (key && keyOf(key, subject.session ? subject.id : subject.traceId)),
  };
  const scope = redactor?.scope();
  fitForExport([verdict], subject, scope);
  // A reviewer signs a label on purpose. Any other author may be a customer's address.
  verdict.author = author === undefined || source === 'reviewer' ? author : (scope?.text(author) ?? author);
  return verdict;
}

export class Recorder {
  readonly #latest = new Lru<string, Latest>(REMEMBERED);

  constructor(private readonly redactor: Redactor | null) {}

  /** Undefined for a repeat, and for a score that a later one has replaced already. */
  recordOf(feedback: DatedFeedback, { subject, verdicts }: Match): ScoresRecord | undefined {
    const { at, group } = feedback;
    const given = verdictOf(feedback, subject, this.redactor);
    const { name, source, key } = given;
    const slot = JSON.stringify([subject.id, group, name, source, key]);
    const rivals = verdicts
      .filter((each) => each.group === group && each.name === name && each.source === source && each.key === key)
      .sort((a, b) => b.scoredAt - a.scoredAt);
    const [stored] = rivals;
    let before = this.#latest.get(slot);
    if (stored && stored.scoredAt > (before?.at ?? 0))
      before = { at: stored.scoredAt, content: contentOf(stored), count: rivals.length };

    const verdict = subject.erased ? { ...given, reason: null } : given;
    const content = contentOf(verdict);
    if (before && before.at >= at) return undefined;
    const isRepeat = before?.content === content && !feedback.renews;
    const replaces = before?.count ?? 0;
    this.#latest.set(slot, { at, content, count: isRepeat ? replaces : replaces + 1 }, 1);
    if (isRepeat) return undefined;

    const run = headerOf(subject);
    // Of a session's verdicts, a later one stands by its revision, even if a turn was withdrawn in between.
    if (run.session && replaces > 0) run.revision = Math.max(replaces, stored?.revision ?? 0) + 1;
    const id = hash('sha256', `${slot}${at}`).slice(0, 32);
    const record: ScoresRecord = {
      ...{ run, group, chance: 1, subject: run.session && 'session', scoredAt: at },
      verdicts: [{ id, ...verdict, replaces: replaces || undefined }],
    };
    if (subject.erased) return erasedScores(record);
    return subject.turnFacts?.some(({ erased }) => erased) ? withoutReasons(record) : record;
  }
}
