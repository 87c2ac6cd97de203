import { cached, run } from './install.mjs';

export function installClickHouse() {
  const engine = 'chdb@3.4.0';
  return cached('clickhouse', engine, (draft) =>
    run('npm', ['install', '--prefix', '.', '--ignore-scripts', '--loglevel=error', engine], draft),
  );
}
