import { describe, expect, onTestFinished, test } from 'vitest';
import { catchUp } from '../../src/analysis/alerts/catch-up.js';
import { messageOf } from '../../src/analysis/alerts/message.js';
import { look, takeIn } from '../../src/analysis/alerts/watch.js';
import { configFrom } from '../../src/config/load.js';
import { standardRedactor } from '../../src/core/redaction/redactor.js';
import { Topic } from '../../src/log/log.js';
import { memoryLog } from '../../src/log/memory.js';
import { inert } from '../../src/sinks/webhook.js';
import { SqliteStore } from '../../src/store/sqlite/store.js';
import { manualClock } from '../support/clock.js';
import { nthRun, runRecord, START, scoresRecord, verdict } from '../support/stored.js';
import { tempFolder } from '../support/temp.js';

const MINUTE = 60_000;
const webhook = 'http://localhost/hook';
const configWith = (alert) =>
  configFrom({
    dimensions: ['prompt'],
    evaluators: [{ metrics: ['outcomeIs'] }],
    alerts: [{ score: 'judge', webhook, ...alert }],
  });

/** One rule over a real store, on a clock that `at` moves. */
function watched(alert, evaluators = [{ group: 'checks' }]) {
  const [rule] = configWith(alert).alerts;
  const store = SqliteStore.forWriting(tempFolder());
  onTestFinished(() => store.close());
  const watch = { since: START, firing: {}, unsent: [] };
  let count = 0;
  return {
    store,
    watch,
    /** `failing` of `total` runs, evenly mixed, in that minute. */
    add(minute, total, failing, { reason = 'It made up a date.', verdict: own, record, ...fields } = {}) {
      const runs = Array.from({ length: total }, (_, n) =>
        nthRun(count++, { startedAt: START + minute * MINUTE + n, ...fields }),
      );
      const fails = (n) => Math.floor(((n + 1) * failing) / total) > Math.floor((n * failing) / total);
      const verdictOf = (n) => ({ ...(fails(n) ? verdict('judge', 0, reason) : verdict('judge', 1)), ...own });
      const scores = runs.map((run, n) =>
        scoresRecord(run, [verdictOf(n)], { scoredAt: run.startedAt + 1000, ...record }),
      );
      return store.add({ runs: runs.map((run) => runRecord(run)), scores });
    },
    /** The messages that a look at that minute gives. */
    async at(minute) {
      const now = START + minute * MINUTE;
      const setup = { store, evaluators, redactor: standardRedactor(), url: 'https://aaa.example' };
      takeIn(await look(setup, rule, watch, now), rule, watch, now);
      return Promise.all(watch.unsent.splice(0).map((notice) => messageOf(setup, rule, notice)));
    },
  };
}

describe.each(['1h', '5m'])('a mark, over %s', (window) => {
  test('fires once with the figures, the kinds and a link, and ends once', async () => {
    const { add, at } = watched({ below: 0.9, window });
    await add(0, 50, 2);
    expect(await at(1)).toEqual([]);
    await add(1, 50, 18);
    const [firing] = await at(2);
    expect(firing).toMatchObject({ state: 'firing', condition: 'mark', figures: { mean: 0.8, scored: 100 } });
    expect(firing.text).toMatch(
      /^Alert: judge \(group checks\) is below 0.9. Its mean is 0.800 .*\n.*\n• 20 runs: .*made up a date/,
    );
    expect(firing.link).toMatch(/^https:..aaa.example.#.failures\?group=checks&metric=judge&from=/);
    expect(await at(3)).toEqual([]);
    // No verdicts are no recovery.
    expect(await at(100)).toEqual([]);
    await add(100, 50, 0);
    expect(await at(101)).toMatchObject([{ state: 'resolved', alertId: firing.alertId, figures: { mean: 1 } }]);
  });

  test('is not passed by two failures, a mean that equals it, labels or picked verdicts', async () => {
    const { add, at } = watched({ below: 0.9, window });
    await add(0, 2, 2);
    expect(await at(1)).toEqual([]);
    await add(1, 18, 0);
    await add(1, 30, 30, { verdict: { source: 'reviewer' } });
    await add(1, 30, 30, { verdict: { picked: true } });
    expect(await at(2)).toEqual([]);
  });

  test('weighs each verdict by its chance, and watches each value of a dimension', async () => {
    const { add, at } = watched({ below: 0.9, window, by: 'prompt', where: { agent: 'support' } });
    await add(0, 30, 30, { dimensions: { prompt: 'p1' } });
    await add(0, 30, 0, { dimensions: { prompt: 'p1' }, verdict: { chance: 0.05 } });
    await add(0, 30, 30, { dimensions: { prompt: 'p1' }, agent: 'another' });
    await add(0, 30, 15, { dimensions: { prompt: 'p2' } });
    const messages = await at(1);
    expect(messages).toMatchObject([{ value: 'p2', kinds: [{ runs: 15 }] }]);
    expect(messages[0].link).toContain('agent=support&dimension=prompt%3Dp2');
  });
});

test('a mean that hovers at its mark pages once', async () => {
  const { add, at } = watched({ below: 0.9 });
  await add(0, 200, 21);
  expect(await at(1)).toHaveLength(1);
  for (let minute = 1; minute < 10; minute++) {
    await add(minute, 20, minute % 2 === 1 ? 0 : 4);
    expect(await at(minute + 1)).toEqual([]);
  }
  expect(await at(30)).toMatchObject([{ state: 'resolved' }]);
});

test('the newest version of each service is compared, until it is rolled back', async () => {
  const { add, at } = watched({ by: 'version' });
  await add(0, 300, 15, { version: '1.9' });
  await add(1, 300, 15, { version: '1.10' });
  await add(2, 300, 150, { version: '7', service: 'another' });
  expect(await at(3)).toEqual([]);
  await add(3, 300, 100, { version: '1.11', reason: 'It refunded twice.' });
  const [firing, ...others] = await at(4);
  expect(others).toEqual([]);
  expect(firing).toMatchObject({ condition: 'worse', a: '1.10', b: '1.11', kinds: [{ runs: 100 }] });
  expect(firing.text).toMatch(/version 1.11 is worse than 1.10 on judge .*0.667 against 0.950.*refunded twice/s);
  expect(firing.link).toBe('https://aaa.example/#/compare?service=shop&by=version&a=1.10&b=1.11');
  expect(await at(200)).toEqual([]);
  await add(200, 5, 0, { version: '1.10' });
  expect((await at(201))[0].text).toMatch(/^Resolved: version 1.11 has been rolled back/);
});

test('silence counts from the last verdict or else from the start, and skips do not break it', async () => {
  const { add, at } = watched({ silentFor: '1h' });
  expect(await at(59)).toEqual([]);
  expect((await at(60))[0].text).toContain('judge has had no verdict for 1 hour. No runs came either.');
  await add(70, 1, 0);
  expect(await at(71)).toMatchObject([{ state: 'resolved' }]);
  await add(100, 7, 0, { verdict: { status: 'skipped', value: null, passed: null, code: 'spend_cap' } });
  expect(await at(130)).toEqual([]);
  expect((await at(131))[0].text).toContain('7 runs came in that time. Skips and errors: 7 spend_cap.');
});

test('a group that falls silent is not hidden by another with the same score, and is forgotten in the end', async () => {
  const { add, at } = watched({ silentFor: '1h' }, [{ group: 'checks' }, { group: 'old' }]);
  await add(0, 1, 0, { record: { group: 'old' } });
  await add(50, 1, 0);
  expect(await at(61)).toMatchObject([{ state: 'firing', group: 'old' }]);
  await add(5000, 1, 0);
  expect(await at(5001)).toMatchObject([{ state: 'resolved', group: 'old', condition: 'silent' }]);
});

test('a verdict on a run of days ago ends a silence', async () => {
  const { add, at } = watched({ silentFor: '1h' });
  expect(await at(60)).toMatchObject([{ state: 'firing' }]);
  await add(-5000, 1, 0, { record: { scoredAt: START + 70 * MINUTE } });
  expect(await at(71)).toMatchObject([{ state: 'resolved' }]);
  expect(await at(130)).toMatchObject([{ state: 'firing', group: 'checks' }]);
});

test('a mark sees sessions that are idle for longer than its window', async () => {
  const { add, at } = watched({ below: 0.9, window: '15m' }, [
    { group: 'checks', scope: 'session' },
    { group: 'turns' },
  ]);
  await add(0, 30, 15);
  await add(0, 30, 15, { record: { group: 'turns' } });
  expect(await at(31)).toMatchObject([{ group: 'checks', figures: { mean: 0.5 } }]);
});

test('a second try is compared with the version that ran, and not with the one that was rolled back', async () => {
  const { add, at } = watched({ by: 'version' });
  await add(0, 100, 5, { version: '1' });
  await add(1, 300, 100, { version: '2' });
  await add(2, 300, 15, { version: '1' });
  await add(3, 300, 100, { version: '3' });
  expect(await at(4)).toMatchObject([{ state: 'firing', a: '1', b: '3' }]);
});

test('the group that a sender names is scrubbed, and cannot mention or link', async () => {
  const { add, at } = watched({ below: 0.9 });
  await add(0, 30, 30, { verdict: { source: 'user' }, record: { group: '@here evil.example zoe@example.com' } });
  const [message] = await at(1);
  expect(message.text).toContain('(group [@]here evil[.]example [EMAIL_1])');
  expect(JSON.stringify(message)).not.toMatch(/zoe|evil\.example/);
});

test("a trace's text is scrubbed, cannot mention or link, and is not kept with the alert", async () => {
  const { add, at, watch } = watched({ below: 0.9, by: 'prompt' });
  const prompt = '<!here> zoe@example.com';
  const reason =
    'Told <!channel> @everyone to see <https://evil.example|this> or [that](www.evil.example), for bob@example.org';
  await add(0, 30, 30, { dimensions: { prompt }, reason });
  const [{ link, ...message }] = await at(1);
  const body = JSON.stringify(message).replace(/<https:..aaa.example[^>]*>/, '');
  expect(message.kinds).toHaveLength(1);
  expect(body + link).not.toMatch(/zoe|bob/);
  expect(body).not.toMatch(/[<>]|@\w|:\/\/|evil\.example|\]\(/);
  expect(JSON.stringify(watch)).not.toMatch(/here|zoe/);
  expect(inert('1.10.0 at 12:30', 100)).toBe('1.10.0 at 12:30');
});

test.each([
  ['until it has read the log', 2, 1000],
  ['or for a minute, if it is stuck', 1, 61_000],
])('alerts wait for the store, %s', async (_, next, ms) => {
  const [{ store }, clock] = [watched({ below: 0.9 }), manualClock()];
  const log = memoryLog(clock);
  await log.append(Topic.scores, Array(2).fill({ key: '', value: Buffer.from('{}') }), 0);
  let isDone = false;
  void catchUp(store, { log, clock }, new AbortController().signal).then(() => {
    isDone = true;
  });
  await clock.advance(50_000);
  await store.add({ offset: { topic: Topic.scores, partition: 0, next } });
  await clock.advance(ms - 1000);
  expect(isDone).toBe(false);
  await clock.advance(1000);
  expect(isDone).toBe(true);
});

test.each([
  [{}, 'Say when to alert'],
  [{ below: 90 }, 'from 0 to 1'],
  [{ below: 0.9, silentFor: '1h' }, 'one condition'],
  [{ by: 'promt' }, 'is not one of agent, service, version, model, prompt'],
  [{ silentFor: '1h', by: 'version' }, 'takes no'],
])('%j is refused', (alert, message) => {
  expect(() => configWith(alert)).toThrow(message);
});
