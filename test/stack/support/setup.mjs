import { installClickHouse } from '../../../scripts/stack/clickhouse.mjs';
import {
  installCollector,
  installJaeger,
  installNodeLibraries,
  installPrometheus,
  installPython,
  installValidators,
} from '../../../scripts/stack/install.mjs';
import { installJaegerPages } from '../../../scripts/stack/jaeger.mjs';
import { startKafka } from '../../../scripts/stack/kafka.mjs';
import { installPythonLibrary } from '../../../scripts/stack/python.mjs';

/** Installs outside any test's time limit, and starts the broker shared by the tests that leave it running. */
export default async function setup(project) {
  for (const install of [installCollector, installJaeger, installNodeLibraries, installPython, installValidators])
    await install();
  for (const library of ['deepeval', 'ragas', 'inspect', 'guides', 'agents']) await installPythonLibrary(library);
  await installJaegerPages();
  await installPrometheus();
  await installClickHouse();
  const kafka = await startKafka({ properties: { 'log.cleaner.backoff.ms': 500 } });
  project.provide('broker', kafka.broker);
  return kafka.stop;
}
