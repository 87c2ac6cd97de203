import { z } from 'zod';
import { AaaError } from '../core/errors.js';
import { checked } from '../core/options.js';
import type { Agent } from '../engine/agent.js';
import { SessionManager } from '../engine/sessions.js';
import type { EvalReport } from '../suites/report.js';
import { EvalSuite } from '../suites/suite.js';
import type { SuiteOptions, SuiteRunOptions } from '../suites/suite-options.js';
import type { Target, TargetContext, TargetSettings } from '../suites/targets/target.js';
import { isAgent, targetOf } from '../suites/targets/target-of.js';
import { mapTargets, targetsSchema } from '../suites/variants.js';
import { conversationTarget, type Script, type TurnInput } from './conversation.js';
import { SimulatedUser } from './simulated-user.js';

export interface ChatContext extends TargetContext, Omit<TurnInput, 'task'> {
  /** The earlier turns: `messages` without the last. */
  history: TurnInput['messages'];
}

/** Returns the reply. The OpenTelemetry spans that it starts are the turn's run. */
export type ChatFunction = (message: string, context: ChatContext) => unknown;

export interface SessionEvalOptions
  extends Pick<
    SuiteOptions,
    'name' | 'tenant' | 'repeats' | 'extract' | 'maxCost' | 'judgeCache' | 'models' | 'mapping'
  > {
  /** What the user talks to. Give this or `target`. */
  manager?: SessionManager;
  target?: ChatFunction | SessionManager | Agent | Target | string | URL;
  /** Several variants by name, as in any other suite. */
  targets?: Readonly<Record<string, NonNullable<SessionEvalOptions['target']>>>;
  user: SimulatedUser;
  metrics: NonNullable<SuiteOptions['metrics']>;
  /** Messages of the user in one conversation. 6 by default. */
  maxTurns?: number;
  /** Conversations at once. 2 by default. */
  concurrency?: number;
  /** For each reply of the agent. Two minutes by default. */
  turnTimeoutMs?: number;
}

const ownOptions = z.object({
  user: z.custom((user) => user instanceof SimulatedUser, 'expected a SimulatedUser'),
  targets: targetsSchema(z.unknown()).optional(),
  maxTurns: z.int().min(1).default(6),
  turnTimeoutMs: z
    .custom<number>((ms) => typeof ms === 'number' && ms > 0, 'expected a number above 0')
    .default(120_000),
});

function chatTarget(chat: ChatFunction): Target {
  const target = targetOf(({ task, messages, sessionId }: TurnInput, context: TargetContext) =>
    chat(task, Object.assign(context, { messages, history: messages.slice(0, -1), sessionId })),
  );
  return { ...target, identity: chat };
}

function sessionTarget(managerFor: (settings: TargetSettings) => SessionManager): [Target, Script['onEnd']] {
  const chatIn = (settings: TargetSettings): Target =>
    chatTarget(async (message, { sessionId: id, signal }) => {
      const { tenant, budget } = settings;
      const { output } = await managerFor(settings).open({ id, tenant }).send(message, { signal, budget });
      return output;
    });
  return [
    { identity: 'sessions', enforcesBudget: true, open: (settings) => chatIn(settings).open(settings) },
    (id, settings) => managerFor(settings).open({ id, tenant: settings.tenant }).close(),
  ];
}

/** A bare agent runs on the suite's engine, under its guardrails and budget, as in any other suite. */
function managersOf(agent: Agent): (settings: TargetSettings) => SessionManager {
  const managers = new WeakMap<TargetSettings, SessionManager>();
  return (settings) => {
    const manager = managers.get(settings) ?? new SessionManager({ agent, engine: settings.engine });
    managers.set(settings, manager);
    return manager;
  };
}

function partnerOf(given: SessionEvalOptions['target']): [Target, Script['onEnd']?] {
  if (typeof given === 'function') return [chatTarget(given)];
  if (given instanceof SessionManager) return sessionTarget(() => given);
  return isAgent(given) ? sessionTarget(managersOf(given)) : [targetOf(given)];
}

/** Plays each case of a dataset as a conversation between a simulated user and an agent, and scores the whole of it. */
export class SessionEvalRunner {
  readonly #suite: EvalSuite;

  constructor(options: SessionEvalOptions) {
    const { targets: _, ...limits } = checked(ownOptions, options, 'SessionEvalRunner');
    const { manager, target, targets, user, maxTurns: _turns, turnTimeoutMs: _timeout, ...settings } = options;
    if ((manager === undefined) === ((target ?? targets) === undefined)) {
      const message = 'SessionEvalRunner needs one of manager, a SessionManager, and target, such as a chat function.';
      throw new AaaError('invalid_options', { message });
    }
    const conversations = mapTargets({ target: manager ?? target, targets }, (partner) => {
      const [agent, onEnd] = partnerOf(partner);
      return conversationTarget(agent, { ...limits, user, onEnd });
    });
    this.#suite = new EvalSuite({
      ...settings,
      concurrency: settings.concurrency ?? 2,
      dataset: [],
      ...conversations,
      // Each turn, and each call of the simulated user, has a time limit of its own.
      timeoutMs: Number.POSITIVE_INFINITY,
    });
  }

  /** The conversations as a suite, which a file can export for `aaa eval`. */
  suite(dataset: SuiteOptions['dataset']): EvalSuite {
    return this.#suite.with({ dataset });
  }

  async run(dataset: SuiteOptions['dataset'], options: Omit<SuiteRunOptions, 'engine'> = {}): Promise<EvalReport> {
    return this.suite(dataset)
      .with({ name: this.#suite.options.name ?? 'conversations' })
      .run(options);
  }
}
