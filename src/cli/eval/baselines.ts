import { EvalReport, usableBaseline } from '../../suites/report.js';
import type { Checked } from '../../suites/reports/gate.js';
import { isOneSuite, savedFor } from '../../suites/reports/pairing.js';
import { titleOf } from '../../suites/reports/results.js';
import { readSaved } from '../../suites/reports/saved.js';
import type { EvalSuite } from '../../suites/suite.js';
import type { ChosenSuite } from './selection.js';

/** The saved report of each suite or variant that is about to run. */
export class Baselines {
  readonly #bySuite = new Map<EvalSuite, EvalReport>();
  readonly #vanished: EvalReport[];
  /** The file holds a suite or a variant that is not about to run. */
  readonly hasOtherSuites: boolean;

  constructor(file: string, chosen: readonly ChosenSuite[], isFiltered: boolean) {
    const saved = readSaved(file).map((parts) => new EvalReport(parts));
    const suites = chosen.map(({ suite }) => suite);
    const unpaired = new Set(saved);
    for (const suite of suites) {
      const wanted = { name: suite.name, target: suite.variant };
      const whole = usableBaseline(savedFor(wanted, saved, file, isOneSuite(suites)));
      unpaired.delete(whole);
      // A slice of the cases is held against the same slice.
      const results = isFiltered ? suite.dataset.cases.flatMap(({ id }) => whole.cases.get(id) ?? []) : [];
      const { name, target } = whole;
      this.#bySuite.set(suite, results.length > 0 ? new EvalReport({ name, target, results }) : whole);
    }
    this.#vanished = Array.from(unpaired, ({ name, target }) => new EvalReport({ name, target, results: [] }));
    this.hasOtherSuites = unpaired.size > 0 || saved.some(({ name }) => !suites.some((suite) => suite.name === name));
  }

  of(suite: EvalSuite): EvalReport | undefined {
    return this.#bySuite.get(suite);
  }

  /** For a run of every suite there is: each that the baseline has and the project has lost fails a gate of its own. */
  vanished(): Checked[] {
    return this.#vanished.map((report) => {
      const problems = [`the suite "${titleOf(report)}" is in the baseline but was not found`];
      return { report, gate: { ok: false, problems, notes: [], comparison: null, worse: [], undecidable: null } };
    });
  }
}
