// The body that a webhook gets: a text for people, and the same facts as fields.
import ms from 'ms';
import type { AlertRule } from '../../config/alerts.js';
import { fraction, range, signed } from '../../core/figures.js';
import type { Redactor } from '../../core/redaction/redactor.js';
import { HOUR_MS } from '../../core/time.js';
import { counted } from '../../core/wording.js';
import { escaped, inert } from '../../sinks/webhook.js';
import { narrowed, valuesByKey } from '../../store/scopes.js';
import type { Store } from '../../store/store.js';
import { findFailures } from '../failures/find.js';
import { type Evaluators, type Subject, scopeOf } from './findings.js';
import { linkOf } from './link.js';
import { digestOf, type Notice } from './watch.js';

const KINDS = 3;

export interface MessageSetup {
  store: Store;
  evaluators: Evaluators;
  redactor: Redactor;
  /** Where the web UI is. */
  url: string;
}

interface Kind {
  kind: string;
  runs: number;
}

type Values = Subject['values'];

/** The stored values that have these digests. One that has been erased or has expired is missing. */
async function valuesOf(store: Store, { by = '' }: AlertRule, digests: Values): Promise<Values> {
  if (Object.keys(digests).length === 0) return {};
  const facets = await store.facets();
  const named = valuesByKey(facets).get(by) ?? [];
  const known = new Map(['', ...facets.service, ...named].map((value) => [digestOf(value), value]));
  return Object.fromEntries(Object.entries(digests).map(([name, digest]) => [name, known.get(digest)]));
}

async function leadingKinds(setup: MessageSetup, rule: AlertRule, notice: Notice, values: Values): Promise<Kind[]> {
  const { figures, group, state, at } = notice;
  if (state === 'resolved' || !figures || figures.type === 'silent') return [];
  if (Object.values(values).some((value) => !value)) return [];
  const { service, value, a, b } = values;
  const { by = '', score: name } = rule;
  let scope = { ...scopeOf(rule), from: figures.from, to: at + HOUR_MS };
  if (service) scope = { ...scope, ...narrowed(scope, 'service', [service]) };
  if (value) scope = { ...scope, ...narrowed(scope, by, [value]) };
  const between = a && b ? { by, a, b } : undefined;
  const { kinds } = await findFailures(setup.store, { scope, score: { group, name }, between }, setup);
  const rise = (kind: (typeof kinds)[number]): number => (kind.b?.rate ?? 0) - (kind.a?.rate ?? 0);
  return kinds
    .sort((x, y) => rise(y) - rise(x))
    .map(({ kind, runs, b: side }) => ({ kind: inert(kind, 200), runs: side?.runs ?? runs }))
    .filter(({ runs }) => runs > 0)
    .slice(0, KINDS);
}

const shown = (mean: number | null): string => (mean === null ? 'none' : fraction(mean));
const lengthOf = (duration: number): string => ms(duration, { long: true });

/** `labels` are ready to be shown. */
function sentenceOf(rule: AlertRule, { state, figures }: Notice, labels: Values & { group?: string }): string {
  const [by, isFiring] = [escaped(rule.by ?? ''), state === 'firing'];
  const where = Object.entries(rule.where ?? {}).map(([key, values]) => `${key} ${values.join(' or ')}`);
  const about = [...(labels.group ? [`group ${labels.group}`] : []), ...where.map(escaped)];
  if (labels.service) about.push(`service ${labels.service}`);
  if (labels.value) about.push(`${by} ${labels.value}`);
  const score = escaped(rule.score) + (about.length > 0 ? ` (${about.join(', ')})` : '');
  const window = lengthOf(rule.window ?? HOUR_MS);

  if (!figures && labels.b)
    return `${by} ${labels.b} has been rolled back or replaced. It was worse than ${labels.a} on ${score}.`;
  if (!figures && rule.silentFor !== undefined)
    return `${score} has been gone for so long that it is no longer watched.`;
  if (!figures) return `${score} has had no verdicts for ${window}, so it is no longer watched.`;
  if (figures.type === 'mark') {
    const mark = rule.below === undefined ? `above ${rule.above}` : `below ${rule.below}`;
    const { mean, interval, scored } = figures;
    const basis = `${range(interval, shown)}, from ${counted(scored, 'verdict')}`;
    return `${score} is ${isFiring ? '' : 'no longer '}${mark}. Its mean is ${shown(mean)} in the last ${window} (${basis}).`;
  }
  if (figures.type === 'worse') {
    const { a, b, difference, interval } = figures;
    const change =
      difference !== null && interval ? `, a difference of ${signed(difference)} (${range(interval, signed)})` : '';
    const means = `Its mean is ${shown(b.mean)} against ${shown(a.mean)}${change}, from ${b.scored} and ${a.scored} verdicts.`;
    return `${by} ${labels.b} is ${isFiring ? '' : 'no longer '}worse than ${labels.a} on ${score}. ${means}`;
  }
  if (!isFiring) return `${score} has verdicts again.`;
  const unscored = figures.unscored.map(({ code, count }) => `${count} ${inert(code, 40)}`).join(', ');
  const came = figures.runs === 0 ? 'No runs came either.' : `${counted(figures.runs, 'run')} came in that time.`;
  return `${score} has had no verdict for ${lengthOf(rule.silentFor ?? 0)}. ${came}${unscored && ` Skips and errors: ${unscored}.`}`;
}

/** The figures are those recorded. The kinds of failure are read now, so that nothing erased since is quoted. */
export async function messageOf(
  setup: MessageSetup,
  rule: AlertRule,
  notice: Notice,
): Promise<{ id: string; text: string }> {
  const { alertId, state, group = rule.group, figures, since, at } = notice;
  const values = await valuesOf(setup.store, rule, notice.values);
  const scrub = setup.redactor.scope();
  const labelOf = (value?: string): string =>
    value === undefined ? '(no longer stored)' : value === '' ? '(none)' : inert(scrub.text(value), 100);
  const labels: Values = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, labelOf(value)]));
  // The group of a score from outside is its sender's text.
  const isOurs = group === undefined || group === rule.group || setup.evaluators.some((each) => each.group === group);
  const groupLabel = isOurs ? group && escaped(group) : labelOf(group);
  // An alert is worth more on time and without its kinds.
  const kinds = await leadingKinds(setup, rule, notice, values).catch((): Kind[] => []);
  const harmless = Object.entries(values).filter(([, value]) => value && scrub.text(value) === value);
  const link = linkOf(
    setup.url,
    rule,
    { ...notice, group: isOurs || scrub.text(group) === group ? group : undefined },
    Object.fromEntries(harmless),
  );
  const lines = [
    `${state === 'firing' ? 'Alert' : 'Resolved'}: ${sentenceOf(rule, notice, { ...labels, group: groupLabel })}`,
    ...(kinds.length > 0 ? ['Leading kinds of failure:'] : []),
    ...kinds.map(({ kind, runs }) => `• ${counted(Math.round(runs), 'run')}: ${kind}`),
    `<${escaped(link)}|Open in aaa-eval>`,
  ];
  const { type, from: _, ...facts } = figures ? { from: undefined, ...figures } : {};
  const times = { since: new Date(since).toISOString(), at: new Date(at).toISOString() };
  const condition = type ?? (labels.b ? 'worse' : rule.silentFor === undefined ? 'mark' : 'silent');
  const about = {
    score: rule.score,
    group: isOurs ? group : groupLabel,
    by: rule.by,
    below: rule.below,
    above: rule.above,
    ...labels,
  };
  const body = { id: `${alertId}-${state}`, alertId, state, text: lines.join('\n'), condition, ...about };
  return Object.assign(body, times, { figures: facts, kinds, link });
}
