// What `aaa eval` remembers of each suite between runs: its journal, and the cases that have yet to pass.
import { hash } from 'node:crypto';
import { existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { z } from 'zod';
import { AaaError } from '../../core/errors.js';
import type { EvalReport } from '../../suites/report.js';
import { refuseNewer, writeText } from '../../suites/reports/saved.js';
import { isUnfinished } from '../../suites/running/journal.js';
import type { LoadedSuite } from './load.js';

const FOLDER = join('.aaa', 'suites');
const VERSION = 1;

export class SuiteState {
  readonly journal: string;
  readonly #runningFile: string;
  readonly #failedFile: string;
  readonly #planned: number;

  /** A run of some of the cases has its own journal, so trying one case does not cost an interrupted run of them all. */
  constructor({ file, suite }: LoadedSuite, isPart: boolean) {
    const readable = suite.name.replace(/[^\w-]+/g, '-').slice(0, 40);
    const identity = [file, suite.name, ...(suite.variant === undefined ? [] : [suite.variant])].join('\0');
    const stem = join(FOLDER, `${readable}-${hash('sha256', identity).slice(0, 8)}`);
    this.journal = `${stem}${isPart ? '.part' : ''}.jsonl`;
    this.#runningFile = `${this.journal}.running`;
    this.#planned = suite.dataset.length * suite.repeats;
    this.#failedFile = `${stem}.failed.json`;
  }

  /** Whether the last command that began this suite ended early, even if every case of it had been run. */
  get isInterrupted(): boolean {
    return existsSync(this.#runningFile) || isUnfinished(this.journal, this.#planned);
  }

  /** Done for every suite before the first starts, so that a resume never takes results of the run before. */
  begin(keepsJournal: boolean): void {
    ifWritable(() => {
      if (!keepsJournal) rmSync(this.journal, { force: true });
      // Journals hold inputs and answers.
      writeText(join(FOLDER, '.gitignore'), '*\n');
      writeText(this.#runningFile, '');
    });
  }

  /** Done once every suite has finished, and the reports are written and sent. */
  end(): void {
    ifWritable(() => rmSync(this.#runningFile, { force: true }));
  }

  /** The cases that failed when they were last run. */
  failed(): string[] {
    if (!existsSync(this.#failedFile)) return [];
    try {
      const { version, failed } = JSON.parse(readFileSync(this.#failedFile, 'utf8'));
      refuseNewer(version, VERSION, this.#failedFile);
      return z.array(z.string()).parse(failed);
    } catch (cause) {
      if (cause instanceof AaaError) throw cause;
      throw new AaaError('damaged_journal', {
        message: `${this.#failedFile} is damaged. Run without --failed.`,
        cause,
      });
    }
  }

  /** A report on a part of the suite says nothing of the other cases. */
  noteFailures(report: EvalReport, isWhole: boolean): void {
    ifWritable(() => {
      const others = isWhole ? [] : this.failed().filter((id) => !report.cases.has(id));
      const failed = [...new Set([...others, ...report.failures.map((result) => result.case.id)])];
      writeText(this.#failedFile, JSON.stringify({ version: VERSION, failed }));
    });
  }
}

/** A suite runs as well in a read-only checkout. The journal warns of that, once. */
function ifWritable(write: () => void): void {
  try {
    write();
  } catch (error) {
    if (!(error instanceof AaaError) && !(error as NodeJS.ErrnoException).syscall) throw error;
  }
}
