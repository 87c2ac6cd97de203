import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { installPrometheus } from '../../scripts/stack/install.mjs';
import { tempFolder } from '../support/temp.js';

const { promtool } = await installPrometheus();
const RULES = resolve('deploy/monitoring/alerts.yml');
const rules = parse(readFileSync(RULES, 'utf8')).groups.flatMap((group) => group.rules);

function check(...args) {
  const { status, stdout, stderr } = spawnSync(promtool, args, { encoding: 'utf8' });
  expect(status, stdout + stderr).toBe(0);
}

/** Two hours at one pace a minute, then two at another. */
const counter = (before, after = before) => `0+${before}x120 ${before * 120 + after}+${after}x119`;

/** Each verdict stands for 20 runs. */
const score = (perMinute, before, after, version = 'a', better = '', overturned = 0) => {
  const labels = `group="g",score="s",metric_version="${version}"${better && `,better="${better}"`}`;
  return {
    [`aaa_score_verdicts_total{${labels}}`]: counter(perMinute),
    [`aaa_score_weight_total{${labels}}`]: counter(20 * perMinute),
    [`aaa_score_weighted_value_total{${labels}}`]: counter(20 * perMinute * before, 20 * perMinute * after),
    [`aaa_score_replaced_weight_total{${labels}}`]: counter(0, 20 * perMinute * overturned),
    [`aaa_score_replaced_value_total{${labels}}`]: counter(0, 20 * perMinute * overturned),
  };
};
const SPANS = 'aaa_process_received_total{signal="traces"}';
const runs = (result) => `aaa_group_runs_total{group="g",result="${result}"}`;
const CONFIGURATIONS = 'aaa_configurations{stage="evaluate:g"}';
const LAG = 'aaa_lag_records{stage="assemble"}';
const [FAILURES, EXPORTED] = ['aaa_sink_failures_total{sink="k"}', 'aaa_sink_items_total{sink="k",result="exported"}'];

/** What happens, the series that each of three workers shows, and the alerts that fire after three and a half hours. */
const STORIES = [
  ['all is well', { ...score(10, 0.9, 0.9), [SPANS]: counter(50), [runs('scored')]: counter(10) }, []],
  ['a score falls', score(10, 0.9, 0.6), ['AaaScoreFalling']],
  ['late spans overturn passes', score(10, 0.8, 0.8, 'a', '', 0.5), ['AaaScoreFalling']],
  ['a score rises', score(10, 0.6, 0.9), []],
  ['a score falls where lower is better', score(10, 0.4, 0.1, 'a', 'lower'), []],
  ['a score rises where lower is better', score(10, 0.1, 0.4, 'a', 'lower'), ['AaaScoreFalling']],
  ['a score falls by very little', score(1000, 0.9, 0.87), []],
  // Counted once for each worker, these verdicts would be enough to fire.
  ['a score falls within the noise of few verdicts', score(1, 0.9, 0.7), []],
  [
    'spans arrive and are filtered out',
    { [SPANS]: counter(50), [runs('scored')]: counter(10, 0), [runs('filtered')]: counter(0, 10) },
    ['AaaNothingScored'],
  ],
  ['traffic pauses', { [SPANS]: counter(50, 0), [runs('scored')]: counter(10, 0) }, []],
  ['traffic stays away where yesterday had some', { [SPANS]: '0+50x300 15000+0x1400' }, ['AaaNoTelemetry'], '1650m'],
  [
    'a metric throws on most runs',
    { [runs('scored')]: counter(10, 1), [runs('errored')]: counter(0, 9) },
    ['AaaVerdictsMissing'],
  ],
  ['lag grows', { [LAG]: counter(0, 20) }, ['AaaLagGrowing']],
  ['a backlog drains', { [LAG]: '9000-20x240' }, []],
  ['lag creeps, to over 100 only if added across workers', { [LAG]: counter(0, 1) }, []],
  ['workers go on differing', { [CONFIGURATIONS]: '1+0x120 2+0x119' }, ['AaaConfigurationsDiffer']],
  ['a rolling update is under way', { [CONFIGURATIONS]: '1+0x200 2+0x39' }, []],
  ['the cap is reached', { 'aaa_over_cap_total{group="g"}': counter(0, 2) }, ['AaaSpendCapReached']],
  ['the cap was lifted', { 'aaa_over_cap_total{group="g"}': counter(2, 0) }, []],
  ['a judge is down', { 'aaa_process_judge_failing{group="g"}': '1+0x240' }, ['AaaJudgeFailing']],
  ['a sink is down', { [FAILURES]: counter(0, 4), [EXPORTED]: counter(30, 0) }, ['AaaSinkFailing']],
  ['a sink fails now and then', { [FAILURES]: counter(1), [EXPORTED]: counter(30) }, []],
  ['records are lost', { 'aaa_lost_records_total{stage="assemble"}': counter(0, 1) }, ['AaaRecordsLost']],
  ['records are set aside', { 'aaa_set_aside_total{stage="assemble"}': counter(0, 1) }, ['AaaRecordsSetAside']],
  [
    'senders lack the token',
    { 'aaa_process_failed_requests_total{result="denied"}': counter(0, 5) },
    ['AaaTelemetryRefused'],
  ],
  [
    'stores fill their volumes',
    { 'aaa_process_data_bytes{}': '0+4x240', 'aaa_process_disk_free_bytes{}': '1000-4x240' },
    Array(3).fill('AaaDiskFilling'),
  ],
  ['stores have room', { 'aaa_process_data_bytes{}': '300+0x240', 'aaa_process_disk_free_bytes{}': '700+0x240' }, []],
  ['a reload is refused', { 'aaa_process_reload_ok{}': '1+0x120 0+0x119' }, Array(3).fill('AaaReloadNotApplied')],
  ['stages stop', { 'aaa_process_ready{}': '0+0x240' }, Array(3).fill('AaaNotReady')],
  ['processes die', { 'up{}': '0+0x240' }, Array(3).fill('AaaDown')],
];

test.each(STORIES.map(([name, ...story]) => [name, story]))('%s', (_name, [series, alerts, time = '210m']) => {
  const input_series = ['a', 'b', 'c'].flatMap((instance) =>
    Object.entries(series).map(([name, values]) => ({
      series: name.replace('{', `{job="aaa-eval",pipeline="aaa",instance="${instance}",`),
      values,
    })),
  );
  const firing = {
    expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
    eval_time: time,
    exp_samples: alerts.slice(0, 1).map((name) => ({ labels: `{alertname="${name}"}`, value: alerts.length })),
  };
  const suite = { rule_files: [RULES], tests: [{ interval: '1m', input_series, promql_expr_test: [firing] }] };
  check('test', 'rules', join(tempFolder({ 'test.yml': stringify(suite) }), 'test.yml'));
});

test('the files are valid, and every alert fires in a story', () => {
  check('check', 'config', 'deploy/monitoring/prometheus.yml');
  expect(new Set(STORIES.flatMap(([, , alerts]) => alerts))).toEqual(
    new Set(rules.flatMap(({ alert }) => alert ?? [])),
  );
});

test('no rule or panel uses a series that workers share without taking its maximum', () => {
  const { panels } = JSON.parse(readFileSync('deploy/monitoring/dashboard.json', 'utf8'));
  const queries = [...rules, ...panels.flatMap(({ targets }) => targets)].map(({ expr }) => expr).join('\n');
  expect(queries.replace(/max by \([\w, ]+\) \((\w+\()?aaa_/g, '').match(/(?<!:)aaa_(?!process_)\w+/g)).toBeNull();
});
