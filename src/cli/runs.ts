import { describeRun, describeVerdict } from './describe.js';
import { counted, note, print, printJson } from './output.js';
import { openRunSource, type SourceFlags } from './run-source.js';

export async function runsCommand(files: string[], flags: SourceFlags): Promise<void> {
  // Only a configuration that is named applies, so that looking at a file never needs a judge's key.
  const config = flags.config && (await (await import('../pipeline/config/load.js')).loadConfig(flags.config));
  const { runs, store } = await openRunSource(files, flags, config ? config.assembly : {});
  let count = 0;
  for await (const run of runs) {
    count++;
    const scores = store?.verdictsOf(run);
    if (flags.json) await printJson({ ...run, scores });
    else await print([...describeRun(run), ...(scores ?? []).map(describeVerdict), ''].join('\n'));
  }
  store?.close();
  note(
    count > 0 || store
      ? `${counted(count, 'run')}.`
      : 'No runs. A run needs a span of an agent, a model call or a tool.',
  );
}
