import { basename } from 'node:path';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { AaaError } from '../../core/errors.js';
import { importWithPackage } from '../../metrics/load-module.js';
import { catchStrayErrors, guardExit } from '../../suites/running/process-guard.js';
import type { EvalSuite } from '../../suites/suite.js';
import type { Mapping } from '../../traces/dialects/mapping/schema.js';

export interface LoadedSuite {
  file: string;
  suite: EvalSuite;
}

/** By shape, since the project's copy of the class need not be the command's. */
export function isSuite(value: unknown): value is EvalSuite {
  const suite = Object(value) as Partial<EvalSuite>;
  return typeof suite.run === 'function' && typeof suite.with === 'function' && suite.dataset !== undefined;
}

/** The default export of a YAML file is the suite which it describes. */
async function exportsOf(file: string): Promise<Record<string, unknown>> {
  if (/\.ya?ml$/i.test(file)) return { default: await (await import('./yaml-suite.js')).readYamlSuite(file) };
  return importWithPackage(file);
}

export async function defaultExportOf(file: string): Promise<unknown> {
  return (await exportsOf(file)).default;
}

/** The build would pass without it. One that a default suite was made from by `with` does run. */
function refuseLeftOut(file: string, exported: Record<string, unknown>, suites: readonly EvalSuite[]): void {
  for (const [name, value] of Object.entries(exported)) {
    if (!isSuite(value)) continue;
    const { target, targets, metrics } = value.options;
    const running = suites.flatMap(({ options }) =>
      options.metrics === metrics ? [options.target, ...Object.values(options.targets ?? {})] : [],
    );
    if ((targets ? Object.values(targets) : [target]).every((each) => running.includes(each))) continue;
    const message = `${file} exports the suite "${name}", which would not run. Make the default export a list that holds it.`;
    throw new AaaError('suite_left_out', { message });
  }
}

async function suitesIn(file: string): Promise<EvalSuite[]> {
  const exported = await exportsOf(file);
  const suites: unknown[] = [exported.default].flat();
  if (suites.length > 0 && suites.every(isSuite)) {
    refuseLeftOut(file, exported, suites);
    return suites;
  }
  const message = `${file} exports no suite. Make its default export an EvalSuite, or a list of them.`;
  throw new AaaError('no_suites', { message });
}

/** A suite without a name takes its file's. Baselines pair suites by name, so no two may share one. */
export async function loadSuites(files: readonly string[], mapping?: Mapping): Promise<LoadedSuite[]> {
  const loaded = new Map<string, LoadedSuite>();
  for (const file of files) {
    const strays: string[] = [];
    const cleanUps = [guardExit(`loading ${file}`), catchStrayErrors((message) => strays.push(message))];
    const suites = await suitesIn(file).finally(async () => {
      await nextTurn();
      for (const cleanUp of cleanUps) cleanUp();
    });
    if (strays[0]) throw new AaaError('module_failed', { message: `${file} could not be loaded: ${strays[0]}` });

    const stem = basename(file).replace(/(\.eval)?\.\w+$/, '');
    for (const [index, suite] of suites.entries()) {
      const name = suite.options.name ?? (suites.length > 1 ? `${stem} ${index + 1}` : stem);
      const other = loaded.get(name)?.file;
      if (other) {
        const message = `${other} and ${file} each have a suite named "${name}". Give one of them another name.`;
        throw new AaaError('duplicate_suite', { message });
      }
      loaded.set(name, { file, suite: suite.with({ name, ...(mapping && !suite.options.mapping && { mapping }) }) });
    }
  }
  return [...loaded.values()];
}
