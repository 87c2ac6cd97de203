import { describeRun, describeVerdict } from './describe.js';
import { counted, note, print, printJson } from './output.js';
import { runSourceOf, type SourceFlags } from './run-source.js';

export async function runsCommand(files: string[], flags: SourceFlags): Promise<void> {
  const { runs, store, close } = await runSourceOf(files, flags);
  let count = 0;
  for await (const run of runs) {
    count++;
    const scores = store?.verdictsOf(run);
    if (flags.json) await printJson({ ...run, scores });
    else await print([...describeRun(run), ...(scores ?? []).map(describeVerdict), ''].join('\n'));
  }
  close();
  note(
    count > 0 || store
      ? `${counted(count, 'run')}.`
      : 'No runs. A run needs a span of an agent, a model call or a tool.',
  );
}
