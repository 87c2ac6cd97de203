import { expect, onTestFinished, test } from 'vitest';
import { scoresRecordOf } from '../../src/pipeline/scoring/score-record.js';
import { Store } from '../../src/pipeline/sqlite/store.js';
import { tempFolder } from '../support/temp.js';

const RUN = { id: 'r', startedAt: Date.UTC(2027, 0, 1), agent: 'a' };
const SCORED = { name: 'judge', version: '1', status: 'scored', value: 0.5, passed: true, reason: null, code: null };
const CAPPED = { ...SCORED, status: 'skipped', value: null, passed: null, code: 'spend_cap' };

const dated = (verdict, chance) => ({ ...scoresRecordOf(RUN, 'g', [verdict], chance), scoredAt: 1 });

function storeWith(verdict, chance) {
  const store = Store.forWriting(tempFolder());
  onTestFinished(() => store.close());
  store.addScores([dated(verdict, chance)]);
  return store;
}

const contents = (store) => [store.verdictsOf(RUN), store.database.prepare('SELECT * FROM verdict_rollups').all()];

test.each([
  ['replaces a skip for the cap, and sends the verdict', CAPPED, SCORED, 1],
  ['raises the chance of a verdict that stands, and sends nothing', SCORED, { ...SCORED, value: 0 }, 0],
])('re-scoring with a wider sample %s', (_, before, again, unsent) => {
  const store = storeWith(before, 0.25);
  store.addRescored(dated(again, 1));
  expect(contents(store)).toEqual(contents(storeWith(SCORED, 1)));
  expect(store.outbox.unsent('sink', 0)).toHaveLength(unsent);
});
