// Plays a case as a conversation. Each turn is a run of another target, and the simulated user works between them.
import { randomUUID } from 'node:crypto';
import { AaaError, messageOf } from '../core/errors.js';
import type { Message, Run } from '../core/run.js';
import { joinTurns } from '../core/session.js';
import { randomId } from '../engine/span-parts.js';
import { sumIfKnown } from '../llm/meter.js';
import { isCapReached } from '../llm/spend.js';
import { type Ending, historyOf } from '../suites/result.js';
import { Deadlines } from '../suites/running/deadlines.js';
import { type Fault, Trial } from '../suites/running/trial.js';
import { caseSpan, observe } from '../suites/targets/case-run.js';
import type { Attempt, Observation, OpenTarget, Target, TargetSettings } from '../suites/targets/target.js';
import type { SimulatedUser } from './simulated-user.js';

/** What a target is given for one turn. */
export interface TurnInput {
  /** The user's message. */
  task: string;
  /** The conversation so far, ending with that message. */
  messages: Pick<Message, 'role' | 'content'>[];
  /** New for each conversation. */
  sessionId: string;
}

export interface Script {
  user: SimulatedUser;
  maxTurns: number;
  turnTimeoutMs: number;
  onEnd?(sessionId: string, settings: TargetSettings): Promise<void>;
}

class Conversation {
  readonly sessionId = randomUUID();
  readonly #turns: [user: string, agent: string][] = [];
  readonly #seen: Observation[] = [];
  #simulatorCost: number | null = 0;

  constructor(
    readonly attempt: Attempt,
    readonly agent: OpenTarget,
    readonly script: Script,
    readonly settings: TargetSettings,
  ) {}

  async play(): Promise<Ending> {
    const { attempt, script } = this;
    const user = script.user.forCase({ input: attempt.input, metadata: attempt.case.metadata });
    const onCost = (usd: number | null): void => {
      this.#simulatorCost = sumIfKnown(this.#simulatorCost, usd);
    };
    const scope = { signal: attempt.signal, clock: this.settings.clock, onCost };
    while (this.#turns.length < script.maxTurns) {
      const move = await user.nextMove(this.#turns, scope).catch((error: unknown) => this.#userFailed(error));
      if (typeof move === 'string') return move;
      const early = move.message === null ? null : await this.#turn(move.message);
      if (early) return early;
      if (!move.isLast) continue;
      if (this.#turns.length > 0) return 'user_done';
      return this.#userFailed('it stopped before saying anything. Give it an opening.');
    }
    return 'turn_limit';
  }

  observation(ending: Ending): Observation {
    const seen = this.#seen.length > 0 ? this.#seen : [this.#nothing()];
    const turns = this.#turns;
    // A target is given the whole conversation as its input, and the turn's request is only the last of it.
    const runs = seen.map(({ run }, index) => ({ ...run, input: turns[index]?.[0] ?? null }));
    const returned = (): string => runs.map((run) => run.returned?.() ?? '').join('');
    return {
      run: { ...joinTurns(runs), startedAt: (runs[0] as Run).startedAt, sessionId: this.sessionId, returned },
      turnRuns: runs,
      spans: seen.flatMap(({ spans }) => spans),
      turns,
      advice: seen.find(({ advice }) => advice)?.advice,
      simulation: { ending, cost: this.#simulatorCost },
    };
  }

  /** What the agent would have done next is unknown, so the case cannot pass. */
  #userFailed(error: unknown): Ending {
    if (this.attempt.signal.aborted) return 'timeout';
    const isCapped = isCapReached(error);
    const what = isCapped ? "The simulated user's spend cap ended the conversation" : 'The simulated user failed';
    this.attempt.spoil('harness', `${what} before turn ${this.#turns.length + 1}: ${messageOf(error)}`);
    return isCapped ? 'spend_cap' : 'simulator_error';
  }

  /** Gives the ending, if this turn is one. */
  async #turn(task: string): Promise<Ending | null> {
    const { attempt, sessionId } = this;
    const { clock } = this.settings;
    const { turnTimeoutMs } = this.script;
    const messages = this.#turns.flatMap(([said, reply]): Message[] => [
      { role: 'user', content: said },
      { role: 'assistant', content: reply },
    ]);
    const turn = new Trial(0, attempt.case, attempt.repeat, ({ fault }) => {
      const { kind, message } = fault as Fault;
      return attempt.spoil(kind, message);
    });
    turn.mapping = attempt.mapping;
    turn.input = { task, messages: [...messages, { role: 'user', content: task }], sessionId } satisfies TurnInput;
    const pair: [string, string] = [task, ''];
    const number = this.#turns.push(pair);

    const message = `The conversation timed out: turn ${number} got no reply within ${turnTimeoutMs} ms.`;
    const deadlines = new Deadlines(clock, turnTimeoutMs, () => new AaaError('turn_timeout', { message }));
    deadlines.begin(turn);
    deadlines.watch([turn]);
    const stop = (): void => turn.stop(attempt.signal.reason);
    attempt.signal.addEventListener('abort', stop);
    if (attempt.signal.aborted) stop();
    let seen: Observation | undefined;
    try {
      const answered = await this.agent.perform(turn).finally(() => {
        deadlines.check(turn);
        deadlines.stop();
      });
      seen = 'later' in answered ? await answered.later : answered;
      this.#seen.push(seen);
      pair[1] = seen.run.answer ?? '';
    } catch (error) {
      turn.spoil('harness', messageOf(error));
    } finally {
      attempt.signal.removeEventListener('abort', stop);
    }

    if (turn.hasTimedOut || attempt.signal.aborted) return 'timeout';
    if (seen?.run.outcome !== 'success') return 'agent_stopped';
    if (seen.run.answer === null) turn.spoil('agent', `The agent returned no reply in turn ${number}.`);
    return turn.fault ? 'agent_stopped' : null;
  }

  /** Stands for a conversation in which the agent never ran. */
  #nothing(): Observation {
    const ids = { traceId: randomId(16), spanId: randomId(8), traceFlags: 1 };
    const root = caseSpan(this.attempt, this.settings.tenant, ids);
    root.end();
    const { run, spans } = observe(this.attempt, [root.span], null, 'partial');
    return { run: { ...run, outcome: null }, spans };
  }
}

export function conversationTarget(agent: Target, script: Script): Target & { playsUser: true } {
  const { user, maxTurns, turnTimeoutMs } = script;
  return {
    // A cap that is raised must not refuse a resume.
    identity: [agent.identity, { ...user.settings, maxCost: undefined }, maxTurns, turnTimeoutMs],
    enforcesBudget: agent.enforcesBudget,
    playsUser: true,
    tryOpening: agent.tryOpening,
    checkCases(cases) {
      const found = cases.find(({ input }) => historyOf(input)?.length);
      if (!found) return;
      const message = `The case "${found.id}" has a history, but a simulated conversation starts from its first message. Remove the history, or run the case in a plain suite.`;
      throw new AaaError('history_dropped', { message });
    },
    async open(settings) {
      const open = await agent.open(settings);
      return {
        close: () => open.close(),
        async perform(attempt) {
          const conversation = new Conversation(attempt, open, script, settings);
          try {
            return conversation.observation(await conversation.play());
          } finally {
            await script.onEnd?.(conversation.sessionId, settings);
          }
        },
      };
    },
  };
}
