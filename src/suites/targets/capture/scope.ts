import { type AsyncHook, AsyncLocalStorage, createHook, type HookCallbacks } from 'node:async_hooks';
import { type Context, type ContextManager, ROOT_CONTEXT } from '@opentelemetry/api';
import type { Recording } from './recording.js';

export interface CaseScope {
  readonly recording: Recording | undefined;
  /** The case's context, or the active one while `standInContextManager` is in use. */
  readonly context: Context;
}

/** The case whose code is running. Unlike OpenTelemetry's context, the application cannot clear it. */
export const caseScope: AsyncLocalStorage<CaseScope> = new AsyncLocalStorage();

/** Lets spans nest in an application that has no context manager. */
export const standInContextManager: ContextManager = {
  active: () => caseScope.getStore()?.context ?? ROOT_CONTEXT,
  with(context, work, self, ...args) {
    const scope = { recording: caseScope.getStore()?.recording, context };
    return caseScope.run(scope, () => work.apply(self, args));
  },
  bind<Bound>(context: Context, target: Bound): Bound {
    if (typeof target !== 'function') return target;
    return function bound(this: unknown, ...args: unknown[]): unknown {
      return standInContextManager.with(context, () => target.apply(this, args));
    } as Bound;
  },
  enable: () => standInContextManager,
  disable: () => standInContextManager,
};

/** An async hook that sees promises slows each of them. Older versions of Node ignore the option, and still show them. */
export function hookOnAllButPromises(callbacks: HookCallbacks): AsyncHook {
  return createHook({ ...callbacks, trackPromises: false } as HookCallbacks);
}
