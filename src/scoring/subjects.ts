// Where an evaluator gets what it scores.
import type { RunHeader } from '../core/run.js';
import type { ScoresRecord } from '../core/score-record.js';
import { type Batch, type LogRecord, Topic } from '../log/log.js';
import { decodeRun, lateNoticeIn, type RunRecord } from '../log/records.js';
import { type Choice, pickRun, type Selection, selectRun, takesAll } from './selection.js';

/** One revision of a run or a session. */
export interface Job {
  header: Pick<RunHeader, 'id' | 'revision' | 'withdrawn' | 'startedAt' | 'pickedFor'>;
  choice: Choice;
  /** Its offset names it, also while it waits. */
  source: LogRecord;
}

export interface Subjects<Own extends Job = Job> {
  topic: Topic;
  /** Whether copying slow work to a queue lets the log give up records that the group does not need. */
  mayQueue: boolean;
  /** Undefined for a record that is no work of this group's. Throws if it cannot be read. */
  jobOf(record: LogRecord): Own | undefined;
  /** `earlier` is the record of the revision before. Undefined if the log has lost the content. */
  withContent<Result>(
    job: Own,
    earlier: ScoresRecord | null | undefined,
    use: (subject: RunRecord) => Promise<Result>,
  ): Promise<Result | undefined>;
  /** Whether content that is in use has been erased. If so, `withContent` gives what is left of it from now on. */
  takeInErasures(jobAt: (offset: number) => Own | undefined, readAgain: () => Promise<Batch>): Promise<boolean>;
}

export function runSubjects(selection: Selection & { group: string }): Subjects<Job & RunRecord> {
  return {
    topic: Topic.runs,
    mayQueue: !takesAll(selection),
    jobOf(source) {
      if (lateNoticeIn(source.value)) return undefined;
      const { header, json } = decodeRun(source.value);
      if (header.pickedFor === undefined) return { header, json, source, choice: selectRun(header, selection) };
      const choice = pickRun(header, selection);
      return header.pickedFor === selection.group && !choice.leftOut ? { header, json, source, choice } : undefined;
    },
    withContent: (job, _earlier, use) => use(job),
    async takeInErasures(jobAt, readAgain) {
      let isErased = false;
      for (const { offset, value } of (await readAgain()).records) {
        const job = jobAt(offset);
        if (!job || job.header.erased || value.length === 0) continue;
        const now = decodeRun(value);
        if (!now.header.erased) continue;
        Object.assign(job, now);
        isErased = true;
      }
      return isErased;
    },
  };
}
