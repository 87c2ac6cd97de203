import { PrometheusExporter, PrometheusSerializer } from '@opentelemetry/exporter-prometheus';
import { MeterProvider } from '@opentelemetry/sdk-metrics';
import type { Family } from './series.js';

/** Above what the families can hold, so that the SDK never folds series together. */
const MOST_SERIES = 100_000;

/** The Prometheus text format. Each scrape has a provider of its own, so a series that has ended is not kept. */
export async function exposition(families: readonly Family[], common: Record<string, string>): Promise<string> {
  const reader = new PrometheusExporter({ preventServerStart: true });
  const views = [{ instrumentName: '*', aggregationCardinalityLimit: MOST_SERIES }];
  const provider = new MeterProvider({ readers: [reader], views });
  const meter = provider.getMeter('aaa-eval');
  for (const { name, help: description, points } of families) {
    const instrument = name.endsWith('_total')
      ? meter.createObservableCounter(name, { description })
      : meter.createObservableGauge(name, { description });
    instrument.addCallback((result) => {
      for (const [value, labels] of points) result.observe(value, { ...common, ...labels });
    });
  }
  const { resourceMetrics } = await reader.collect().finally(() => provider.shutdown());
  const [withoutTargetInfo, withoutScopeInfo] = [true, true];
  return new PrometheusSerializer('', false, undefined, withoutTargetInfo, withoutScopeInfo).serialize(resourceMetrics);
}
