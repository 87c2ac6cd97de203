// What writing to ClickHouse costs our process beside SQLite, and the web UI's queries on 20 million runs over 30 days.
// Usage: node bench/clickhouse.mjs [RUNS]
// A few thousand runs go through the store, and the engine multiplies their rows, each copy with ids and times of its own.
import { startClickHouse } from '../scripts/stack/clickhouse.mjs';
import { scratchFolder } from '../scripts/stack/program.mjs';
import { DAY_MS, fill, source, timePages } from './store-work.mjs';

const { ClickHouseStore } = await source('store/clickhouse/store');
const { SqliteStore } = await source('store/sqlite/store');

const RUNS = Number(process.argv[2] ?? 20_000_000);
const ORIGINALS = Math.min(RUNS, 10_000);
const COPIES = Math.ceil(RUNS / ORIGINALS);
const WRITTEN = Number(process.env.WRITTEN ?? 30_000);

const engine = await startClickHouse();
const open = (database) => new ClickHouseStore({ url: engine.url, database }, { writes: true });

async function sql(query) {
  const response = await fetch(`${engine.url}/?database=aaa&prefer_column_name_to_alias=1`, {
    method: 'POST',
    body: query,
  });
  if (!response.ok) throw new Error(await response.text());
  return (await response.text()).trim();
}

async function wallMs(work) {
  const began = performance.now();
  await work();
  return performance.now() - began;
}

/** At 3,000 runs a second, SQLite gets 85 runs at once, and ClickHouse gathers 500 or more. */
async function writeCost(isPlain) {
  const microseconds = async (store, batch) => {
    await fill(store, { runs: WRITTEN / 10, batch, overMs: DAY_MS, isPlain, from: WRITTEN });
    const ms = await fill(store, { runs: WRITTEN, batch, overMs: WRITTEN / 3, isPlain });
    await store.close();
    return ((ms * 1000) / WRITTEN).toFixed(0);
  };
  const sqlite = (batch) => microseconds(SqliteStore.forWriting(scratchFolder('bench').folder), batch);
  const figures = [await microseconds(open(`writes_${isPlain}`), 500), await sqlite(500), await sqlite(85)];
  console.log(
    `CPU time of our process to store a run${isPlain ? '' : ' with sessions and dimensions'}: ` +
      `${figures[0]} µs on ClickHouse, ${figures[1]} µs on SQLite, and ${figures[2]} µs there at 85 a time`,
  );
}

// An original's trace id starts with 24 zeros, and the copy's number takes the place of the first eight.
const PREFIX = `concat(lower(leftPad(hex(copy), 8, '0')), '${'0'.repeat(16)}')`;
const renamed = (column) => `replaceAll(${column}, '${'0'.repeat(24)}', ${PREFIX})`;
const rekeyed = (key) => `if(${key} = '', '', lower(hex(sipHash128(${key}, copy))))`;
const later = (time) => `if(${time} < 0, ${time}, ${time} + copy * ${Math.floor((30 * DAY_MS) / ORIGINALS / COPIES)})`;
const hashed = (text) => `toUInt32(cityHash64(${text}))`;
const movedIn = (json, time) =>
  `replaceAll(${json}, concat(toString(${time}), ','), concat(toString(${later(time)}), ','))`;

const CHANGED = {
  run_states: {
    started_at: later('started_at'),
    content_at: later('content_at'),
    session_key: rekeyed('session_key'),
    user_id: "concat('user-', toString(cityHash64(run_id, copy) % 200003))",
    run_hash: hashed('run_id, copy'),
    session_hash: hashed("if(session_key = '', run_id, session_key), copy"),
    json: `replaceAll(${movedIn(renamed('json'), 'started_at')}, if(session_key = '', '\\n', session_key), ${rekeyed('session_key')})`,
  },
  run_contents: { started_at: later('started_at'), json: movedIn(renamed('json'), 'started_at') },
  links: {
    key: `if(kind = 'turn', ${rekeyed('key')}, ${renamed('key')})`,
    place: later('place'),
    session_key: rekeyed('session_key'),
  },
  entries: {
    place: later('place'),
    subject: renamed('subject'),
    id: 'hex(cityHash64(id, copy))',
    json: movedIn(renamed('json'), 'place'),
  },
};

function multiply(table, where, copies = `SELECT number AS copy FROM numbers(1, ${COPIES - 1})`) {
  const changes = Object.entries({ run_id: renamed('run_id'), ...CHANGED[table] });
  return sql(`INSERT INTO ${table} SELECT * EXCEPT copy REPLACE (${changes.map(([name, value]) => `${value} AS ${name}`)})
    FROM (SELECT * FROM originals.${table} FINAL WHERE ${where}) AS own CROSS JOIN (${copies}) AS copies`);
}

async function fillInEngine(store) {
  const originals = open('originals');
  for (const each of [originals, store]) await fill(each, { runs: ORIGINALS, batch: 5000, overMs: 30 * DAY_MS });
  await originals.close();
  const days = await sql(`SELECT DISTINCT floor(arrived_at / ${DAY_MS}) FROM originals.run_states ORDER BY 1`);
  for (const day of days.split('\n')) {
    const during = `floor(arrived_at / ${DAY_MS}) = ${day}`;
    await Promise.all(['run_states', 'run_contents', 'links'].map((table) => multiply(table, during)));
  }
  const rarity = '31 - toInt32(floor(log2(least(run_hash, session_hash) + 0.5)))';
  await sql(`INSERT INTO run_samples SELECT ${rarity}, * FROM run_states
    WHERE least(run_hash, session_hash) < ${2 ** 28} AND NOT startsWith(run_id, '00000000')`);
  await sql('INSERT INTO changes SELECT DISTINCT floor(started_at / 60000) * 60000, 1 FROM run_states');
  await store.summarize();
  while (Number(await sql('SELECT count() FROM system.merges')) > 0) await sql('SELECT sleep(1)');
}

/** Only writers read the entries, so only the runs that are about to get a label need theirs. */
async function addEntriesOf(runs) {
  const ids = runs.map(({ id }) => `'${id}'`);
  const copies = runs.map(({ id }) => Number.parseInt(id.slice(0, 8), 16)).filter(Boolean);
  const originals = `subject IN (SELECT concat('00000000', substring(arrayJoin([${ids}]), 9)))`;
  await multiply('entries', originals, `SELECT DISTINCT arrayJoin([${copies}]) AS copy`);
}

if (WRITTEN > 0) for (const isPlain of [true, false]) await writeCost(isPlain);
const store = open('aaa');
const seconds = (await wallMs(() => fillInEngine(store))) / 1000;
const size = await sql(
  "SELECT formatReadableSize(sum(bytes_on_disk)) FROM system.parts WHERE database = 'aaa' AND active",
);
console.log(
  `${ORIGINALS * COPIES} runs took ${seconds.toFixed(0)} s to make, and ${size} without their entries. Wall time:`,
);
await timePages(store, { msOf: wallMs, beforeLabelling: COPIES > 1 ? addEntriesOf : undefined });
await store.close();
await engine.stop();
