import { shortened } from '../../core/wording.js';
import { type CaseResult, reasonsOf } from '../result.js';
import type { Checked } from './gate.js';
import { type SuiteResults, titleOf } from './results.js';
import { detailsOf, labelOf } from './wording.js';

/** XML 1.0 has no way to write these, not even as references. */
const NOT_XML = /[^\t\n\r\x20-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]/gu;
/** XML allows these, but they steer terminals or reorder the text around them. */
const MISLEADING = /[\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const ENTITIES: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

function text(value: string): string {
  return value
    .replace(NOT_XML, '\ufffd')
    .replace(MISLEADING, '\ufffd')
    .replace(/[&<>"]/g, (character) => ENTITIES[character] as string);
}

function attribute(value: string): string {
  return text(value).replace(/[\t\n\r]/g, (character) => `&#${character.charCodeAt(0)};`);
}

interface Test {
  name: string;
  seconds: number;
  problem?: { tag: 'failure' | 'error'; type: string; message: string; body: string };
}

/** A skip is written as an error, since dashboards show `<skipped>` as harmless. */
function testOf(result: CaseResult, report: SuiteResults): Test {
  const test = { name: labelOf(result, report), seconds: (result.latencyMs ?? 0) / 1000 };
  const type = result.failure;
  if (type === null) return test;
  const message = shortened(reasonsOf(result).join('; '), 1000);
  const body = detailsOf(result).map(([label, value]) => `${label}: ${shortened(value, 10_000)}`);
  return { ...test, problem: { tag: type === 'agent' ? 'failure' : 'error', type, message, body: body.join('\n') } };
}

function totals(tests: readonly Test[]): string {
  const count = (tag: string): number => tests.filter(({ problem }) => problem?.tag === tag).length;
  const time = tests.reduce((sum, { seconds }) => sum + seconds, 0).toFixed(3);
  return `tests="${tests.length}" failures="${count('failure')}" errors="${count('error')}" time="${time}"`;
}

function element({ name, seconds, problem }: Test, suite: string): string {
  const opening = `    <testcase classname="${suite}" name="${attribute(name)}" time="${seconds.toFixed(3)}"`;
  if (!problem) return `${opening}/>`;
  const { tag, type, message, body } = problem;
  return `${opening}>\n      <${tag} type="${type}" message="${attribute(message)}">${text(body)}</${tag}>\n    </testcase>`;
}

export function junitOf(suites: readonly Checked[]): string {
  const all = suites.map(({ report, gate }) => {
    const tests = report.results.map((result) => testOf(result, report));
    // Without this, a regression or an interruption would show as all green.
    if (!gate.ok && report.failures.length === 0) {
      const [message, body] = [gate.problems.join('; '), gate.problems.join('\n')];
      tests.push({ name: '(gate)', seconds: 0, problem: { tag: 'failure', type: 'gate', message, body } });
    }
    return { name: attribute(titleOf(report)), tests };
  });
  return [
    '<?xml version="1.0" encoding="UTF-8"?>',
    `<testsuites ${totals(all.flatMap(({ tests }) => tests))}>`,
    ...all.flatMap(({ name, tests }) => [
      `  <testsuite name="${name}" ${totals(tests)}>`,
      ...tests.map((test) => element(test, name)),
      '  </testsuite>',
    ]),
    '</testsuites>\n',
  ].join('\n');
}
