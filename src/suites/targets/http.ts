import { checked } from '../../core/options.js';
import { refuseDroppedHistory, sendsRecordings } from './http/body.js';
import { type HttpSettings, type HttpTargetOptions, httpTargetOptions } from './http/options.js';
import { replaying } from './replay.js';
import type { Target } from './target.js';

export function httpTargetOf(settings: HttpSettings): Target {
  return {
    // Tokens expire, and a new one changes no answer.
    identity: { ...settings, headers: Object.keys(settings.headers) },
    enforcesBudget: false,
    checkCases: (cases) => refuseDroppedHistory(settings.body, cases),
    forReplay: () => (sendsRecordings(settings.body) ? replaying(httpTargetOf(settings), { isSent: true }) : undefined),
    open: async (suite) => (await import('./http/call.js')).openHttp(settings, suite),
  };
}

/** An agent behind an HTTP endpoint, in any language. It is called with `traceparent` and sends its spans back. */
export function httpTarget(options: HttpTargetOptions): Target {
  return httpTargetOf(checked(httpTargetOptions, options, 'httpTarget'));
}
