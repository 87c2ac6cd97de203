import { nthRun, runRecord, scoresRecord, verdict } from './stored.js';

/** Whether the nth of a side passes, with the failures spread evenly. */
export const passes = (n, rate) => Math.floor((n + 1) * rate + 1e-9) > Math.floor(n * rate + 1e-9);

/** `count` runs each of v1 and v2, in turn. `fieldsOf` may give a run `verdicts`, and fields of their record as `scoring`. */
export function sideBySide(count, fieldsOf) {
  return Array.from({ length: 2 * count }, (_, at) => {
    const [n, version] = [at >> 1, at % 2 ? 'v2' : 'v1'];
    return nthRun(at, { version, startedAt: nthRun(n).startedAt, ...fieldsOf(version, n) });
  });
}

/** Runs with the one score `ok`. */
export function withRates(count, rates) {
  return sideBySide(count, (version, n) => ({ verdicts: [verdict('ok', +passes(n, rates[version]))] }));
}

export function addScored(store, runs) {
  return store.add({
    runs: runs.map(({ verdicts: _, scoring: __, ...run }) => runRecord(run)),
    scores: runs.flatMap((run) => (run.verdicts?.length ? scoresRecord(run, run.verdicts, run.scoring) : [])),
  });
}
