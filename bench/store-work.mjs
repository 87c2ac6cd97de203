// The runs that the benchmarks of both stores are filled with, and the pages that they time.
import { createJiti } from 'jiti';

const jiti = createJiti(import.meta.url);
export const source = (path) => jiti.import(`../src/${path}.ts`);
const { Queries } = await source('server/api/queries');
const { agreementView, drawView } = await source('server/api/review');
const { failuresView } = await source('server/api/failures');
const { compareView } = await source('server/api/compare');
const { sessionKeyOf } = await source('core/session');
const { systemClock } = await source('core/clock');
// A download imports these two at once, which jiti cannot do.
await source('datasets/dataset');
await source('scoring/configured');

export const DAY_MS = 86_400_000;
const NOW = Date.now();
/** Every other run is in a session of this many turns. */
const TURNS = 4;
const METRICS = ['outcome_is', 'tool_called', 'within_budget.steps'];
const ANSWER = 'Your order has left the warehouse and should arrive on Friday. '.repeat(8);

const hex = (index, length) => (Math.imul(index + 1, 2654435761) >>> 0).toString(16).padStart(length, '0');

const idOf = (index) => `${hex(index, 32)}-${hex(index, 16)}`;

function recordsOf(index, startedAt, isPlain = false) {
  const [traceId, spanId] = idOf(index).split('-');
  const talk = isPlain || index % 2 ? null : Math.floor(index / 2 / TURNS);
  const header = {
    ...{ id: `${traceId}-${spanId}`, traceId, spanId, startedAt, endNs: '0', completeness: 'exact' },
    ...{ agent: `agent-${index % 5}`, service: 'shop', version: `1.${Math.floor(startedAt / (7 * DAY_MS)) % 10}` },
    ...{
      tenant: index % 200_003 === 7 ? 'rare' : `tenant-${(talk ?? index) % 97}`,
      outcome: index % 53 ? 'success' : 'error',
    },
    ...{
      environment: null,
      sessionId: talk === null ? null : `talk-${talk}`,
      userId: `user-${index % 200_003}`,
      isEval: false,
      remoteParent: false,
    },
    model: `model-${index % 3}`,
    dimensions: isPlain ? undefined : { prompt: `p${index % 4}`, customer: `c${index % 1009}`, request: traceId },
  };
  const input = `Where is order ${index}?`;
  const messages = [
    { role: 'user', content: input },
    { role: 'assistant', content: ANSWER },
  ];
  const lists = { history: [], tools: [], documents: [], subAgents: [], models: [], spans: [], metadata: {} };
  const run = { ...header, ...lists, input, answer: ANSWER, error: null, messages };
  const verdicts = METRICS.map((name, metric) => {
    const passed = index % [53, 50_021, 11][metric] !== 0;
    const reason = passed ? null : `used ${21 + (index % 40)} steps; the limit is 20`;
    return { name, version: 'v', status: 'scored', value: Number(passed), passed, reason, code: null };
  });
  const scoring = { group: 'checks', chance: 1, verdicts, scoredAt: NOW, arrivedAt: startedAt };
  const records = [
    { header, json: Buffer.from(JSON.stringify(run)), arrivedAt: startedAt },
    { run: header, ...scoring },
  ];
  if (talk === null || (index / 2) % TURNS < TURNS - 1) return records;
  const runs = Array.from({ length: TURNS }, (_, turn) => idOf((talk * TURNS + turn) * 2));
  const session = {
    ...header,
    id: `session-${sessionKeyOf(header)}`,
    session: { runs, extent: TURNS, lastRevision: 1 },
  };
  const topic = { ...verdicts[0], name: 'topic', value: null, passed: null, category: `topic-${talk % 7}` };
  return [...records, { ...scoring, run: session, group: 'talks', subject: 'session', verdicts: [topic] }];
}

const offsetOf = (topic, next) => ({ topic, partition: 0, next });

export async function cpuMs(work) {
  const before = process.cpuUsage();
  await work();
  const { user, system } = process.cpuUsage(before);
  return (user + system) / 1000;
}

/** Returns the CPU time of the writes alone. */
export async function fill(store, { runs, batch, overMs, isPlain, from = 0 }) {
  let total = 0;
  for (let first = 0; first < runs; first += batch) {
    const indexes = Array.from({ length: Math.min(batch, runs - first) }, (_, offset) => first + offset);
    const records = indexes.map((index) =>
      recordsOf(from + index, Math.round(NOW - overMs * (1 - index / runs)), isPlain),
    );
    // The store stage gets its records from JSON, which gives objects of another make than spreading does.
    const parsed = (value) => JSON.parse(JSON.stringify(value));
    const added = records.map(([{ header, json, arrivedAt }]) => ({ header: parsed(header), json, arrivedAt }));
    const scores = parsed(records.flatMap(([, ...own]) => own));
    total += await cpuMs(async () => {
      await store.add({ runs: added, offset: offsetOf('aaa.runs', first) });
      await store.add({ scores, offset: offsetOf('aaa.scores', first) });
    });
  }
  return total;
}

/** Prints the better of two times of each page. */
export async function timePages(store, { msOf, beforeLabelling }) {
  const queries = new Queries(
    store,
    { redaction: {}, failures: {}, models: {}, baseDir: '.', dimensions: ['prompt'] },
    systemClock,
  );
  async function wholePage(filter, list = 'runs') {
    let found = 0;
    for (let next = ''; next !== null && found < 50; ) {
      const page = await queries[list](`range=all&${filter}&limit=${50 - found}&before=${next}`);
      found += page[list].length;
      next = page.next;
    }
  }
  const compare = (query) => compareView({ store, config: { evaluators: [] }, clock: systemClock }, { query });
  const [{ header: oldest }] = recordsOf(0, NOW - 30 * DAY_MS);
  const drawn = [];
  async function draw(count) {
    drawn.push(...(await drawView(queries, { query: '', body: { name: METRICS[2], count } })).runs);
  }
  async function label() {
    await beforeLabelling?.(drawn);
    const given = {
      name: METRICS[2],
      version: 'v',
      status: 'scored',
      value: 1,
      passed: true,
      reason: null,
      code: null,
    };
    const record = { group: 'reviewer', chance: 1, verdicts: [{ ...given, source: 'reviewer' }], arrivedAt: NOW };
    const { runs } = await store.facts({ at: drawn });
    await store.add({ scores: runs.map((run) => ({ ...record, run: { ...oldest, ...run }, scoredAt: Date.now() })) });
  }
  const measures = {
    ...Object.fromEntries(
      ['6h', '24h', '7d', '30d'].map((range) => [
        `overview of ${range}, by agent`,
        () => queries.overview(`range=${range}&by=agent`),
      ]),
    ),
    ...Object.fromEntries(
      ['6h', '7d', '30d'].map((range) => [
        `overview of ${range}, by a dimension`,
        () => queries.overview(`range=${range}&by=prompt&model=model-1`),
      ]),
    ),
    'choices for the filters': () => queries.facets('range=all'),
    'the newest two versions compared': () => compare(''),
    'two prompts compared, side by side': () => compare('by=prompt&a=p1&b=p2'),
    'two models that share sessions': () => compare('by=model&a=model-0&b=model-1'),
    'newest runs': () => wholePage(''),
    'by agent and outcome': () => wholePage('agent=agent-3&outcome=error'),
    'by a score that 1 in 50,000 fails': () => wholePage('metric=tool_called&result=failed'),
    'by a common tenant': () => wholePage('tenant=tenant-5'),
    'by a tenant with 1 in 200,000': () => wholePage('tenant=rare'),
    'by a user with 1 in 200,000': () => wholePage('user=user-7'),
    'by trace id': () => wholePage(`text=${oldest.traceId}`),
    'by common text': () => wholePage('text=warehouse'),
    'by text that no run has': () => wholePage('text=unicorn'),
    'by Cyrillic text that no run has': () => wholePage('text=единорог'),
    'runs below a value, 1 in 50,000': () => wholePage('metric=tool_called&below=0.5'),
    'by a dimension with 1 in 1,000': () => wholePage('dimension=customer=c500'),
    'newest sessions': () => wholePage('', 'sessions'),
    'sessions by category': () => wholePage('metric=topic&category=topic-3', 'sessions'),
    'sessions of a tenant': () => wholePage('tenant=tenant-5', 'sessions'),
    'one session': () => queries.session('', sessionKeyOf(oldest)),
    'one run': () => queries.run('', oldest.id),
    'a dataset of 100 failed runs': () => queries.dataset('range=all&result=failed', new Int32Array(1)),
    ...Object.fromEntries(
      ['24h', '7d', '30d', '30d&by=prompt&a=p0&b=p1'].map((range) => [
        `failures of ${range.replace(/&.*/, ', between two sides')}`,
        () => failuresView(queries, { query: `range=${range}` }),
      ]),
    ),
    'a draw of 5': () => draw(5),
    'a draw of 100': () => draw(100),
    'labelling them (not a query)': label,
    'overview of 24h, corrected': () => queries.overview('range=24h&by=agent'),
    'overview of 30d, corrected': () => queries.overview('range=30d&by=agent'),
    'agreement with the labels': () => agreementView(queries, { query: `range=all&name=${METRICS[2]}` }),
  };
  for (const [name, measure] of Object.entries(measures)) {
    const ms = Math.min(await msOf(measure), await msOf(measure));
    console.log(`  ${name.padEnd(36)} ${ms.toFixed(1).padStart(8)} ms`);
  }
}
