// Answers an agent's tool calls from what the case recorded.

import { z } from 'zod';
import { canonicalJson } from '../../core/canonical-json.js';
import type { Case, RecordedCall } from '../../core/case.js';
import { AaaError } from '../../core/errors.js';
import { parseExactJson } from '../../core/exact-json.js';
import type { Run } from '../../core/run.js';
import { type StandIn, standIn } from '../../engine/stand-in.js';
import { shortName } from '../../metrics/built-in/tool-matching.js';
import { isBlank } from '../../metrics/evidence.js';
import type { Attempt, Observation, Target } from './target.js';

const recordedCalls: z.ZodType<RecordedCall[]> = z.array(
  z.object({
    name: z.string(),
    args: z.unknown().optional(),
    result: z.unknown().optional(),
    error: z.boolean().optional(),
  }),
);

export function hasRecording({ metadata }: Case): boolean {
  return !isBlank(metadata.recorded_tools);
}

export function recordedCallsOf(testCase: Case): RecordedCall[] {
  const given = hasRecording(testCase) ? testCase.metadata.recorded_tools : [];
  try {
    return recordedCalls.parse(typeof given === 'string' ? parseExactJson(given) : given);
  } catch (cause) {
    const message = "The case's metadata.recorded_tools: expected a list of { name, args, result }.";
    throw new AaaError('invalid_recording', { message, cause });
  }
}

class Replay {
  readonly #attempt: Attempt;
  readonly #calls: RecordedCall[];
  readonly #used = new Set<RecordedCall>();
  readonly #asked = new Set<string>();

  constructor(attempt: Attempt) {
    this.#attempt = attempt;
    this.#calls = recordedCallsOf(attempt.case);
  }

  readonly answer: StandIn = (name, args, isSame) => {
    this.#asked.add(name);
    const key = canonicalJson(args ?? {});
    const matching = this.#calls.filter(
      (each) => each.name === name && (canonicalJson(each.args ?? {}) === key || isSame?.(each.args ?? {})),
    );
    const call = matching.find((each) => !this.#used.has(each));
    if (call) this.#used.add(call);
    if (call?.error) throw new Error(String(call.result ?? 'The tool failed.').replace(/^Error: /, ''));
    if (call) return structuredClone(call.result);
    const how = matching.length > 0 ? 'more often than was recorded' : 'with arguments that have no recording';
    const message = `${shortName(name)} was called ${how}. If the call is right, add it to metadata.recorded_tools.`;
    // The agent may catch the error and carry on.
    this.#attempt.spoil('agent', message);
    throw new AaaError('no_recording', { message });
  };

  /** A tool that cannot be stood in for has run by now, but the case must not pass as a replay. */
  readonly check = (seen: Observation): Observation => {
    const real = ownTools(seen.run).find(({ name, error }) => error === false && !this.#asked.has(name));
    if (real) {
      const message = `${shortName(real.name)} ran for real. Wrap its function in replayable(), or set replay: false.`;
      this.#attempt.spoil('harness', message);
    }
    return seen;
  };

  /** Where the agent answers its own calls, its spans show whether each had a recording. */
  readonly checkAfterwards = (seen: Observation): Observation => {
    for (const { name, args } of ownTools(seen.run)) {
      try {
        if (args !== null) this.answer(name, args);
      } catch {
        // It was recorded as failing, or the case is spoilt by now.
      }
    }
    return seen;
  };
}

/** A tool that runs a sub-agent is not replayed. That agent's tools are. */
function ownTools({ tools, spans }: Run): Run['tools'] {
  const delegating = new Set(spans.filter(({ role }) => role === 'agent').map(({ parentSpanId }) => parentSpanId));
  return tools.filter(({ spanId }) => !delegating.has(spanId));
}

/** The target's tools ask `standIn`, unless it is sent the recordings and answers from them itself. */
export function replaying(target: Target, { isSent = false } = {}): Target {
  return {
    ...target,
    get identity() {
      return [target.identity, 'replay'];
    },
    async open(settings) {
      const open = await target.open(settings);
      return {
        async perform(attempt) {
          const replay = new Replay(attempt);
          const seen = await standIn.run(replay.answer, () => open.perform(attempt));
          const check = isSent ? replay.checkAfterwards : replay.check;
          return 'later' in seen ? { later: seen.later.then(check) } : check(seen);
        },
        close: () => open.close(),
      };
    },
  };
}
