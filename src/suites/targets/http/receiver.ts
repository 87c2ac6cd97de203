import { once } from 'node:events';
import { createServer } from 'node:http';
import { sleep } from '../../../core/clock.js';
import { AaaError, messageOf } from '../../../core/errors.js';
import { grouped } from '../../../core/grouped.js';
import type { LogEvent, Span } from '../../../core/span.js';
import { keptOf } from '../../../traces/dialects/index.js';
import { decodeLogs, decodeSpans } from '../../../traces/otlp/decode.js';
import { type Accept, OTLP_PATHS, otlpHandler } from '../../../traces/receiver/otlp-http.js';
import { isEvidence } from '../case-run.js';
import type { Attempt, TargetSettings } from '../target.js';
import { Arrivals, type Surroundings } from './arrivals.js';

export interface Receiver {
  /** Collects the spans of the case's trace from now on. */
  expect(root: Span, attempt: Attempt): Arrivals;
  close(): Promise<void>;
}

/** Listens for OTLP/HTTP. Spans of traces that no case started are dropped. */
export async function openReceiver(
  { host, port, settle }: { host: string; port: number; settle: number },
  { clock, signal, onLateWait }: TargetSettings,
): Promise<Receiver> {
  const cases = new Map<string, Arrivals>();
  let hasWorked = false;
  let hasStrangers = false;
  let lastReplyAt = 0;
  let longestLagMs: number | undefined;
  const around: Surroundings = {
    clock,
    settleMs: settle,
    hasWorked: () => hasWorked,
    noteReply() {
      lastReplyAt = clock.now();
    },
    noteLate(lagMs) {
      longestLagMs = Math.max(longestLagMs ?? 0, lagMs);
    },
    advice: () =>
      hasStrangers
        ? 'Spans came, but none in the trace of this case. Have the agent continue the trace in the traceparent header.'
        : `No spans came for this case. Have the agent export OTLP/HTTP to port ${port}, and continue the trace in the traceparent header.`,
  };

  const accept: Accept = async (kind, request) => {
    const spans: Span[] = kind === 'traces' ? decodeSpans(request) : [];
    const logs: LogEvent[] = kind === 'logs' ? decodeLogs(request).flatMap((log) => keptOf(log) ?? []) : [];
    for (const [traceId, group] of grouped(spans, (span) => span.traceId)) {
      const arrivals = cases.get(traceId);
      if (arrivals) hasWorked ||= group.some((span) => isEvidence(span, arrivals.attempt));
      else hasStrangers = true;
      arrivals?.add(group, []);
    }
    for (const [traceId, group] of grouped(logs, (log) => log.traceId)) cases.get(traceId)?.add([], group);
    return { rejected: 0 };
  };
  const handle = otlpHandler({ accept });
  const server = createServer((request, response) => {
    const kind = OTLP_PATHS.get(request.url?.split('?')[0] ?? '');
    if (kind) void handle(kind, request, response);
    else response.writeHead(404).end();
  });
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    const message = `The target's spans cannot be received on ${host}:${port}: ${messageOf(cause)}. Stop what listens there, give the target's receiver another port, or set receiver to false.`;
    throw new AaaError('cannot_listen', { message, cause });
  }
  signal.addEventListener('abort', () => {
    for (const arrivals of cases.values()) arrivals.abandon();
  });

  return {
    expect(root, attempt) {
      const arrivals = new Arrivals(root, attempt, around);
      cases.set(root.traceId, arrivals);
      return arrivals;
    },
    async close() {
      // An agent that was late for one case may be for the last ones too.
      if (longestLagMs !== undefined) {
        const since = clock.now() - longestLagMs - settle;
        onLateWait([...cases.values()].filter(({ answeredAt }) => answeredAt > since).map(({ attempt }) => attempt));
        await sleep(clock, lastReplyAt - since, signal);
      }
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
