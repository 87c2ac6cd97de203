import { ENGINE_SCOPE } from '../../core/attributes.js';
import type { ModelStep, Run } from '../../core/run.js';
import { costOf } from '../../llm/prices.js';
import { asText } from '../dialects/content/values.js';
import type { Usage } from '../dialects/dialect.js';
import { mayEstimateTokens, sellerOf } from '../dialects/libraries.js';
import { ModelCall } from './model-calls.js';
import { pathTo, type SpanNode, type Tree } from './tree.js';

export type Totals = Pick<Run, 'models' | 'inputTokens' | 'cachedTokens' | 'outputTokens' | 'cost'>;

/** The totals of an agent stand only where there is no model span below it. */
function agentTotalsIn({ nodes }: Tree, calls: readonly ModelCall[]): ModelCall[] {
  const counted = new Set<SpanNode | null>();
  for (const call of calls) {
    for (let at = call.node.parent; at && !counted.has(at); at = at.parent) counted.add(at);
  }
  const covered = new Set<SpanNode | null>();
  const totals: ModelCall[] = [];
  for (const node of nodes) {
    const mayHaveTotals = calls.length === 0 ? node.role === 'agent' : node.type === 'agent';
    if (covered.has(node.parent)) covered.add(node);
    else if (mayHaveTotals && !counted.has(node) && node.usage()) {
      if (node.sumsSubAgents()) covered.add(node);
      totals.push(new ModelCall([node]));
    }
  }
  return totals;
}

/** A wrapper's sum stands for the calls in it when they have no counts of their own. */
function withWrapperTotals(calls: readonly ModelCall[]): readonly ModelCall[] {
  if (!calls.some(({ wrapper }) => wrapper)) return calls;
  const summed = new Set(calls.flatMap(({ wrapper }) => wrapper ?? []));
  for (const call of calls) if (call.wrapper && call.usage()) summed.delete(call.wrapper);
  for (const wrapper of summed) if (!wrapper.usage()) summed.delete(wrapper);
  const others = calls.filter(({ wrapper }) => !wrapper || !summed.has(wrapper));
  return [...others, ...[...summed].map((wrapper) => new ModelCall([wrapper]))];
}

/** Of counts that run on from call to call, only the last are added. */
function withoutRunningTotals(calls: readonly ModelCall[]): readonly ModelCall[] {
  const running = calls.filter((call) => call.loop && call.usage()?.input);
  if (running.length === 0) return calls;
  const last = new Map(running.map((call) => [call.loop, call]));
  return calls.filter((call) => (last.get(call.loop) ?? call) === call);
}

function priceOf(call: ModelCall, model: string | null, usage: Usage | null, at: number): number | null {
  const recorded = call.first((node) => node.cost());
  if (recorded !== null || usage === null || usage.input === null || usage.output === null) return recorded;
  const { input: inputTokens, output: outputTokens, cacheRead: cachedTokens, cacheWrite: cacheWriteTokens } = usage;
  return costOf(
    {
      model,
      provider: sellerOf(model, call.setting('provider')),
      inputTokens,
      outputTokens,
      cachedTokens,
      cacheWriteTokens,
      hourCacheWriteTokens: usage.hourCacheWrite,
    },
    at,
  );
}

/** What a chat API puts around each message. */
const TOKENS_A_MESSAGE = 3;

/** No provider counts fewer tokens than the words that it was sent, those about the tools on offer included. */
function fewestTokensOf(call: ModelCall): number {
  const prompt = call.prompt() ?? [];
  const texts = [asText(call.node.span.attributes['gen_ai.tool.definitions']), ...prompt.map(({ content }) => content)];
  return (texts.join(' ').match(/\S+/g)?.length ?? 0) + TOKENS_A_MESSAGE * prompt.length;
}

/** Libraries write zeros where a stream reported no usage, though no request is empty and no reply is free. */
function credible(usage: Usage | null, call: ModelCall): Usage | null {
  // One unknown share is enough for a sum, so only the shortest prompt of a loop is weighed.
  if (usage?.input && !call.previous && mayEstimateTokens(call.node.span) && usage.input < fewestTokensOf(call))
    return null;
  if (usage?.output !== 0 || call.node.span.scope === ENGINE_SCOPE) return usage;
  if (!usage.input) return null;
  return call.reply() === null ? usage : { ...usage, output: null };
}

function add(sum: number | null, amount: number | null | undefined): number | null {
  return sum === null || amount === null || amount === undefined ? null : sum + amount;
}

/** Sums over the model calls. A total is null if any answered call lacks its share, or if none was answered. */
export function totalsOf(
  tree: Tree,
  calls: readonly ModelCall[],
  opaque: readonly SpanNode[],
  startedAt: number,
  /** Gets the share of each call. */
  usages: Map<ModelCall, ModelStep['usage']>,
): Totals {
  const models = new Set<string>();
  const totals: Totals = { models: [], inputTokens: 0, cachedTokens: null, outputTokens: 0, cost: 0 };
  let answered = 0;
  const agentTotals = agentTotalsIn(tree, calls);
  const summing = opaque.length > 0 ? new Set(agentTotals.map(({ node }) => node)) : null;
  const isSummed = (agent: SpanNode): boolean =>
    pathTo(agent).some((node) => summing?.has(node) && (node === agent || node.sumsSubAgents()));
  const uncounted = opaque.filter((node) => !isSummed(node)).map((node) => new ModelCall([node]));
  for (const call of [...withWrapperTotals(withoutRunningTotals(calls)), ...agentTotals, ...uncounted]) {
    const model = call.setting('model');
    if (model !== null) models.add(model);
    const usage = call.usage();
    if (!usage?.input && !usage?.output && call.failure() !== null) continue;
    answered++;
    const known = credible(usage, call);
    totals.inputTokens = add(totals.inputTokens, known?.input);
    totals.outputTokens = add(totals.outputTokens, known?.output);
    if (known && known.cacheRead !== null) totals.cachedTokens = (totals.cachedTokens ?? 0) + known.cacheRead;
    const cost = priceOf(call, model, known, startedAt);
    totals.cost = add(totals.cost, cost);
    if (!call.loop && (known || cost !== null))
      usages.set(call, [known?.input ?? null, known?.cacheRead ?? null, known?.output ?? null, cost]);
  }
  totals.models = [...models];
  if (answered === 0) totals.inputTokens = totals.outputTokens = totals.cost = null;
  if (totals.inputTokens === null) totals.cachedTokens = null;
  return totals;
}
