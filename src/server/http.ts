import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { AaaError, messageOf } from '../core/errors.js';
import { OTLP_PATHS, type OtlpHandler, refuse } from '../traces/receiver/otlp-http.js';
import type { Guard } from './access/guard.js';
import { clearedCookie } from './access/session.js';
import { askToSignIn, isSignIn, signIn } from './access/sign-in.js';
import { isOpen, type Right } from './access/tokens.js';
import { checkMethod, send, sendJson } from './send.js';

export interface Routes {
  guard: Guard;
  /** Absent when this process does not ingest. */
  otlp: OtlpHandler | undefined;
  /** Checks the token itself, since the right that it needs depends on the body. */
  scores(request: IncomingMessage, response: ServerResponse): Promise<void>;
  /** The parts of the process that do not work now. */
  failing(): Promise<string[]>;
  status(): Promise<object>;
  metrics(): Promise<string>;
  /** `rest` is the path after /api/set-aside/. */
  setAside(rest: string, request: IncomingMessage, response: ServerResponse): Promise<void>;
  dropBacklog(name: string): object;
  /** The web UI and its API. Resolves to false, having sent nothing, if the path is not theirs. */
  ui?(path: string, request: IncomingMessage, response: ServerResponse, mayReview: () => boolean): Promise<boolean>;
}

/** Longer than the idle time of senders' and load balancers' pools, so that they close first and no request is reset. */
const KEEP_ALIVE_MS = 120_000;

/** It goes by the method, so that a route that changes anything needs the strongest right without asking for it. */
function rightFor(path: string, method: string | undefined): Right {
  // A sender that leaves out the path should hear that, and not be asked for a stronger token.
  if (path.startsWith('/v1/') || (path === '/' && method === 'POST')) return 'ingest';
  if (method !== 'GET' && method !== 'HEAD') return /^\/api\/review(?:\/|$)/.test(path) ? 'review' : 'admin';
  return path === '/metrics' ? 'metrics' : 'read';
}

export function httpServer(routes: Routes): Server {
  const { guard } = routes;

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const { method, headers } = request;
    const path = (request.url ?? '').replace(/\?.*/s, '').replace(/\/{2,}/g, '/');
    if (path === '/healthz') return sendJson(response, 200, { status: 'ok' });
    if (path === '/readyz') {
      const failing = await routes.failing();
      return failing.length === 0
        ? sendJson(response, 200, { status: 'ready' })
        : sendJson(response, 503, { status: 'not ready', failing });
    }
    if (path === '/' && isSignIn(request) && !isOpen(guard.tokens)) {
      guard.checkSite(headers);
      return signIn(request, response, guard.tokens, guard.context.clock.now());
    }
    if (
      path === '/' &&
      method === 'GET' &&
      !/^bearer /i.test(headers.authorization ?? '') &&
      !guard.isSignedIn(headers)
    ) {
      guard.checkSite(headers);
      return askToSignIn(response, guard.tokens);
    }
    if (path === '/sign-out') {
      checkMethod('POST', request, response);
      await guard.signOut(headers);
      return void response.writeHead(204, { 'set-cookie': clearedCookie(headers) }).end();
    }
    if (path === '/api/scores') return routes.scores(request, response);
    // A CI job may send its results with the senders' token, and so need not hold the strongest.
    const isSent = path === '/api/experiments' && method === 'POST' && !guard.allows('admin', headers);
    guard.admit(isSent ? 'ingest' : rightFor(path, method), headers);

    const signal = OTLP_PATHS.get(path);
    if (signal && routes.otlp) return routes.otlp(signal, request, response);
    if (path === '/api/status') return sendJson(response, 200, await routes.status());
    if (path === '/api/session') return sendJson(response, 200, { hasSession: guard.hasSession(headers) });
    if (path === '/metrics')
      return send(response, 200, 'text/plain; version=0.0.4; charset=utf-8', await routes.metrics());
    const setAside = /^\/api\/set-aside(?:\/(.*))?$/.exec(path);
    if (setAside) return routes.setAside(setAside[1] ?? '', request, response);
    if (path === '/api/backlog/drop') {
      checkMethod('POST', request, response);
      const name = new URLSearchParams(request.url?.replace(/^[^?]*/, '')).get('name');
      return sendJson(response, 200, routes.dropBacklog(name ?? ''));
    }
    if (await routes.ui?.(path, request, response, () => guard.mayReview(headers))) return;
    const intake = routes.otlp
      ? 'Send OTLP to /v1/traces and /v1/logs.'
      : 'This process does not have the role "ingest".';
    sendJson(response, 404, { message: `Nothing is served here. ${intake} The status is at /api/status.` });
  }

  return createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    answer(request, response).catch((error) =>
      response.headersSent ? response.destroy() : refuse(request, response, error),
    );
  });
}

export async function listen(server: Server, address: string, port: number): Promise<void> {
  try {
    await once(server.listen(port, address), 'listening');
  } catch (cause) {
    const isTaken = (cause as NodeJS.ErrnoException).code === 'EADDRINUSE';
    const other = port + 1;
    const message = isTaken
      ? `Port ${port} is taken, perhaps by a Collector or Jaeger. To run beside one, start with --port ${other}. ` +
        `Then give the Collector an otlp_http exporter with the endpoint http://localhost:${other}; or, for Jaeger, ` +
        `send your agent's telemetry there and add the sink "otlp: { endpoint: http://localhost:${port}, forward: true }".`
      : `Cannot listen on ${address} port ${port}: ${messageOf(cause)}. Check --host and --port.`;
    throw new AaaError(isTaken ? 'port_taken' : 'cannot_listen', { message, cause });
  }
}

/** Stops taking connections, and gives the requests under way a while to be answered. */
export async function closeServer(server: Server, graceMs: number): Promise<void> {
  if (!server.listening) return;
  const idle = setInterval(() => server.closeIdleConnections(), 20);
  const cutOff = setTimeout(() => server.closeAllConnections(), graceMs);
  await new Promise((resolve) => server.close(resolve));
  clearInterval(idle);
  clearTimeout(cutOff);
}
