// What users, models and tools say can look like a library's own encoding: JSON, printed objects, errors and messages.
import { expect, test } from 'vitest';
import { assembleRuns } from '../../src/traces/assembly/assemble.js';
import { capturesIn, expectedOf, readCapture } from '../support/captures.js';

const CONTENTS = 'test/fixtures/contents';
const compact = (json) => JSON.stringify(JSON.parse(json));

/** Where a run differs from its truth file, and why. */
const DIFFERENCES = [
  // A call in a reply's text may have been run, as ADK 1.28 did run this one.
  [/^(?!adk-1).*about-tools/, () => ({ toolsVisible: false })],
  // One step's state has the earlier turn's call, with nothing after it to show that it was earlier.
  [/^llamaindex.same-question/, () => ({ toolsVisible: false })],
  // Its exporter writes JSON anew.
  [/^mastra.*json/, ({ answer }) => ({ answer: compact(answer) })],
  [/^mastra.pasted-json/, ({ input }) => ({ input: compact(input) })],
];

function runsOf(capture) {
  const { spans, logs, truth } = readCapture(`${CONTENTS}/${capture}`);
  return { runs: assembleRuns(spans, logs), truth };
}

test.each(capturesIn(CONTENTS))('%s matches what was said', (capture) => {
  const { runs, truth } = runsOf(capture);
  expect(runs).toMatchObject([expectedOf(truth, capture, DIFFERENCES)]);
});

test("Mastra's stand-in for a result in a prompt is no result", () => {
  expect(runsOf('mastra/empty-result').runs).toMatchObject([{ tools: [{ result: null, error: false }] }]);
});
