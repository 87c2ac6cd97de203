// The configured model that sorts reasons: its cap, how long it is waited for, and what happens when it fails.
import type { Config } from '../../config/schema.js';
import { unlessAborted } from '../../core/abort.js';
import type { Clock } from '../../core/clock.js';
import { AaaError, messageOf } from '../../core/errors.js';
import type { CallScope } from '../../llm/call-scope.js';
import { LLMError } from '../../llm/client.js';
import { openAIEmbedder } from '../../llm/embedder.js';
import { modelNamed } from '../../llm/models.js';
import { OpenAIClient } from '../../llm/openai.js';
import { memoryLog } from '../../log/memory.js';
import { FolderAccounts } from '../../scoring/spend/folder-accounts.js';
import { SpendLedger } from '../../scoring/spend/ledger.js';
import { accountsOn } from '../../scoring/spend/log-accounts.js';
import type { Cluster } from './alike.js';
import { byEmbedder } from './by-embedder.js';
import { byJudge } from './by-judge.js';
import type { Sorter } from './find.js';
import { type Pattern, runsLedBy } from './leads.js';
import type { Scrub } from './scrubbed.js';

const MOST_FAMILIES = 5;
/** After a failure the model is left alone for this long, however often a page is loaded. */
const REST_MS = 60_000;
/** Of these the message is ours. Any other may quote the prompt or the reply. */
const SAFE_CODES = ['spend_cap', 'unknown_price', 'invalid_embedding'];

export interface SorterSetup {
  clock: Clock;
  /** Where the day's spend is kept. Without one it lasts as long as the process. */
  dataFolder?: string | null;
  /** How long an answer waits for the model. Its work goes on, and serves the next answer. */
  patienceMs?: number;
}

function whyOf(error: unknown): string {
  if (error instanceof AaaError && SAFE_CODES.includes(error.code)) return messageOf(error);
  return error instanceof LLMError ? `It refused the request (${error.status}).` : 'Its reply could not be used.';
}

/** Undefined if no model is configured. What the model has answered is remembered in memory only. */
export function sorterOf(
  { failures, models }: Config,
  { clock, dataFolder, patienceMs }: SorterSetup,
): Sorter | undefined {
  const { embedder, judge, maxCostPerDay } = failures;
  if (!embedder && !judge) return undefined;
  const model = modelNamed(models, embedder ?? judge, 'failures');
  const sortFamily = embedder
    ? byEmbedder(openAIEmbedder(model), failures.similarity)
    : byJudge(new OpenAIClient(model));
  const accounts = dataFolder ? new FolderAccounts(dataFolder) : accountsOn(memoryLog());
  let stop: (why: string) => void = () => {};
  const ledger = new SpendLedger({ accounts, group: 'aaa.failures', maxCostPerDay, clock, warn: (why) => stop(why) });
  let trouble: { why: string; until: number } | undefined;
  let running: Promise<unknown> | undefined;

  async function sortAll(
    families: readonly Pattern[][],
    scrub: Scrub,
    clusters: Map<string, Cluster[]>,
  ): Promise<void> {
    const stopping = new AbortController();
    stop = (why) => stopping.abort(why);
    if (trouble && clock.now() < trouble.until) stop(trouble.why);
    else trouble = undefined;
    // Someone is waiting and words are a fair stand-in, so a failed call is not tried again.
    const scope: CallScope = {
      limits: ledger.limits,
      clock,
      signal: stopping.signal,
      onTrouble: (seen) => seen && stop(seen.summary),
    };
    for (const patterns of families) {
      try {
        clusters.set((patterns[0] as Pattern).family, await sortFamily(patterns, scrub, scope));
      } catch (error) {
        if (!stopping.signal.aborted) stop(whyOf(error));
        trouble ??= { why: stopping.signal.reason, until: clock.now() + REST_MS };
      }
    }
    await ledger.flush();
  }

  return {
    by: embedder ? 'embedder' : 'judge',
    async sort(all, scrub) {
      const families = all
        .map((patterns) => patterns.filter(({ text }) => text !== ''))
        .filter(({ length }) => length > 1)
        .sort((a, b) => runsLedBy(b) - runsLedBy(a))
        .slice(0, MOST_FAMILIES);
      const clusters = new Map<string, Cluster[]>();
      const waiting = new AbortController();
      const cancel = patienceMs === undefined ? undefined : clock.after(patienceMs, () => waiting.abort());
      // One at a time, so that two readers never pay for the same reasons.
      while (running && !waiting.signal.aborted) await unlessAborted(running, waiting.signal);
      if (!running) {
        running = sortAll(families, scrub, clusters).finally(() => {
          running = undefined;
        });
        await unlessAborted(running, waiting.signal);
      }
      cancel?.();
      if (clusters.size === families.length) return { clusters };
      const which = `${clusters.size > 0 ? 'Some reasons' : 'Reasons'} are sorted by their words alone`;
      const note = trouble
        ? `${which}, since ${model.model} could not be used. ${trouble.why.replace(/\.?$/, '.')}`
        : `${which}, until ${model.model} has answered.`;
      return { clusters: new Map(clusters), note };
    },
  };
}
