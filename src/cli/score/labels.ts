// Holds verdicts against the user's own labels.
import { AaaError } from '../../core/errors.js';
import { percent } from '../../core/figures.js';
import { excerpt } from '../../core/printable.js';
import { anchorOf, type RunHeader } from '../../core/run.js';
import type { ScoreRecord } from '../../core/score-record.js';
import { agreementOf, type Labelled } from '../../metrics/judges/agreement.js';
import { checkAgreed, readLabels } from '../label-file.js';
import { counted, note, print, printJson } from '../output.js';

/** In place of a score's name, on a label that names none. */
const ANY_JUDGE = '';

interface Comparison {
  group: string;
  name: string;
  pairs: (Labelled & { runId: string; value: number | null; reason: string | null })[];
  /** Labelled runs on which the metric neither passed nor failed. */
  unscored: number;
}

export class Labels {
  readonly #unseen: Set<string>;
  readonly #comparisons = new Map<string, Comparison>();

  private constructor(
    private readonly file: string,
    /** By run or trace id, then by score name. */
    private readonly labels: ReadonlyMap<string, ReadonlyMap<string, boolean>>,
    /** The scores that a label without a name is about. With none, it is about all. */
    private readonly judges: readonly string[],
  ) {
    this.#unseen = new Set(labels.keys());
  }

  static async read(file: string, judges: readonly string[]): Promise<Labels> {
    const rows = await readLabels(file);
    checkAgreed(rows, ({ id, name }) => [id, name]);
    const labels = new Map<string, Map<string, boolean>>();
    for (const { id, name, passed } of rows) labels.set(id, (labels.get(id) ?? new Map()).set(name, passed));
    return new Labels(file, labels, judges);
  }

  has(subject: RunHeader): boolean {
    const { id, traceId } = anchorOf(subject);
    return this.labels.has(id) || this.labels.has(traceId);
  }

  add(scores: readonly ScoreRecord[]): void {
    for (const { run: subject, group, name, passed, value, reason } of scores) {
      const run = anchorOf(subject);
      const byName = this.labels.get(run.id) ?? this.labels.get(run.traceId);
      for (const id of [run.id, run.traceId]) this.#unseen.delete(id);
      const isJudge = this.judges.length === 0 || this.judges.includes(name);
      const label = byName?.get(name) ?? (isJudge ? byName?.get(ANY_JUDGE) : undefined);
      if (label === undefined) continue;
      const key = `${group}\n${name}`;
      const comparison = this.#comparisons.get(key) ?? { group, name, pairs: [], unscored: 0 };
      this.#comparisons.set(key, comparison);
      if (passed === null) comparison.unscored++;
      else comparison.pairs.push({ runId: run.id, label, passed, value, reason });
    }
  }

  async report(asJson: boolean | undefined): Promise<void> {
    if (this.#comparisons.size === 0) {
      const message = `No label in ${this.file} is about a run that was scored. Check its ids and names, and the groups' filters.`;
      throw new AaaError('invalid_labels', { message });
    }
    if (this.#unseen.size > 0) note(`${counted(this.#unseen.size, 'labelled id')} matched no run that was scored.`);
    for (const comparison of this.#comparisons.values()) {
      const { pairs, ...facts } = comparison;
      const disagreements = pairs.filter(({ passed, label }) => passed !== label);
      if (asJson) await printJson({ ...facts, ...agreementOf(pairs), disagreements });
      else await print(describe(comparison, disagreements).join('\n'));
    }
  }
}

function describe({ group, name, pairs, unscored }: Comparison, disagreements: Comparison['pairs']): string[] {
  const { compared, agreement, kappa } = agreementOf(pairs);
  const figures = [
    `${counted(compared, 'run')} compared`,
    agreement !== null && `agreement ${percent(agreement)}`,
    `Cohen's kappa ${kappa === null ? 'undefined' : kappa.toFixed(2)}`,
    unscored > 0 && `${unscored} without a pass or fail`,
  ];
  return [
    `${excerpt(`${group}/${name}`, 80)} against the labels: ${figures.filter(Boolean).join(', ')}`,
    ...disagreements.map(
      ({ runId, passed, reason }) =>
        `  ${passed ? 'wrong pass' : 'wrong fail'}  ${runId}  ${excerpt(reason ?? '', 140)}`,
    ),
  ];
}
