import { standardRedactor } from '../../src/core/redaction/redactor.js';
import { seeded } from './seeded.js';
import { nthRun, verdict } from './stored.js';

export const redactor = standardRedactor();

export const call = (name, error = null, args = {}) => ({
  id: null,
  name,
  args,
  result: error ?? 'ok',
  error: error !== null,
  spanId: null,
});

export const judged = (reason, more = {}) => ({
  ...verdict('judge', reason ? 0 : 1, reason),
  source: 'judge',
  ...more,
});

const ITEMS = 'lamp kettle jacket router mattress blender helmet monitor stroller backpack guitar tent'.split(' ');
const NOISE = [
  'The greeting was missing, so the reply starts abruptly',
  'The agent used jargon that a customer would not understand',
  'The reply is far too long and repeats itself',
  'The agent never said when the parcel would arrive',
  'It gave opening hours that belong to another branch',
  'The agent asked for an address that it already had',
  'A link in the reply leads nowhere',
  'The tone was curt for someone who had been waiting',
  'The agent recommended something that is out of stock',
  'Sizes were given in inches although centimetres were asked for',
];

/** No two are the same, and they share their opening and their item with the noise. */
function wrongCurrency({ pick, below }) {
  const opening = pick(['The agent', 'The assistant', 'The reply', 'It']);
  const fault = pick([
    'quoted the price in the wrong currency',
    'gave a price in dollars, the wrong currency',
    'used the wrong currency for the price',
  ]);
  const ending = pick(['', ' This is misleading.', ' The customer pays in euros.', ' The rest was fine.']);
  return `${opening} ${fault} for the ${pick(ITEMS)} in order ${below(1e6)}.${ending}`;
}

/**
 * Traffic of versions 1 and 2 with three causes of failure, and noise that is as common as any of them. `rates` gives each
 * cause's chance in a version. In a session of `turns` runs, all have the same cause. `cause` on a run says which.
 */
export function plantedRuns(seed, { count = 10_000, turns = 1, rates = () => [0.03, 0.02, 0.015] } = {}) {
  const random = seeded(seed);
  const { below, chance, pick } = random;
  let [version, cause] = [];
  return Array.from({ length: count }, (_, n) => {
    if (n % turns === 0) {
      version = pick(['1', '2']);
      cause =
        ['tool', 'error', 'currency'].find((_, index) => chance(rates(version)[index])) ??
        (chance(0.03) ? 'noise' : null);
    }
    // A search that fails now and then does no harm.
    const tools = [call('search', chance(0.15) ? 'nothing found' : null), ...(chance(0.5) ? [call('lookup')] : [])];
    if (cause === 'tool')
      tools.push(call('refund', `Gateway timed out after ${below(9000)} ms (request req_${below(1e9).toString(16)}0)`));
    const error = cause === 'error' ? `Rate limit reached for org-${below(999)}: retry in ${below(60)}s` : null;
    const reasons = {
      tool: `The refund for the ${pick(ITEMS)} was never made`,
      currency: wrongCurrency(random),
      noise: `${pick(NOISE)} for the ${pick(ITEMS)}.`,
    };
    const verdicts = [
      error ? verdict('outcome_is', 0, 'the outcome was error, not success') : verdict('outcome_is', 1),
      cause === 'tool' ? verdict('refunded', 0, 'no refund went through') : verdict('refunded', 1),
      judged(reasons[cause] ?? null),
    ];
    const sessionId = turns > 1 ? `s${Math.floor(n / turns)}` : null;
    return nthRun(n, {
      version,
      sessionId,
      model: pick(['small', 'large']),
      tools,
      error,
      outcome: error ? 'error' : 'success',
      verdicts,
      cause,
    });
  });
}
