// Has a build leave a data folder at its busiest, with work waiting before each stage, for later releases to open.
// Usage: node scripts/killed-folder-fixture.mjs test/fixtures/version-1 PATH/TO/THAT/RELEASE/dist/cli.js
import { judgedConfig, requestOf, run } from './fixture-runs.mjs';
import { killedFolder, startPeer } from './killed-folder.mjs';

const [target, cli] = process.argv.slice(2);
if (!cli) throw new Error("Name the folder to write, and the release's cli.js.");

const peerUrl = await startPeer();
const config = judgedConfig(`${peerUrl}/v1`);
config.sinks.push({ otlp: { name: 'picky', endpoint: peerUrl, logs: false } });
const killed = killedFolder(cli, config);

/** Starts a server, sends it spans, and kills it once its status passes `isDone`. */
const serve = (roles, spans, isDone) =>
  killed.serve(roles, ({ post, reaches }) => post('/v1/traces', requestOf(spans)).then(() => reaches(isDone)));

const [erased, [openModel, openAgent]] = [run(3, 'erased user'), run(4, 'open user')];
const finished = [...run(1, 'passing user'), ...run(2, 'failing user', { code: 2 }), ...erased];
await serve(
  'ingest,assemble,evaluate,export,store',
  [...finished, openModel],
  ({ lag, store, setAside }) => lag === 0 && store.verdicts === 6 && setAside === 6,
);
await killed.aaa('erase', '--user', 'erased user', '--data', killed.data);
await serve('ingest,assemble,evaluate', run(6, 'unexported user'), ({ groups }) =>
  Object.values(groups).every(({ seen }) => seen === 4),
);
await serve('ingest,assemble', run(7, 'unscored user'), ({ assembly }) => assembly.runs === 5);
await serve('ingest', run(8, 'unassembled user'), () => true);

killed.write(target, {
  day: new Date().toISOString().slice(0, 10),
  // What a later release is sent: everything again, the end of the open run, and a new trace from before the erasure.
  later: requestOf([...finished, openAgent, ...run(10, 'erased user')]),
});
