import { hash, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { AaaError, messageOf } from '../core/errors.js';
import { OTLP_PATHS, type OtlpHandler, refuse } from '../pipeline/receiver/otlp-http.js';

export interface Routes {
  /** Absent when this process does not ingest. */
  otlp: OtlpHandler | undefined;
  token: string | undefined;
  /** Why the server is not ready, or null. */
  unready(): string | null;
  status(): Promise<object>;
  /** The web UI and its API, which only read. Resolves to false, having sent nothing, if the path is not theirs. */
  ui?(path: string, request: IncomingMessage, response: ServerResponse): Promise<boolean>;
}

/** Longer than the idle time of senders' and load balancers' pools, so that they close first and no request is reset. */
const KEEP_ALIVE_MS = 120_000;

export function httpServer(routes: Routes): Server {
  const authorize = authorizer(routes.token);

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const path = (request.url ?? '').replace(/\?.*/s, '').replace(/\/{2,}/g, '/');
    if (path === '/healthz') return send(response, 200, { status: 'ok' });
    if (path === '/readyz') {
      const why = routes.unready();
      return send(response, why ? 503 : 200, { status: why ?? 'ready' });
    }
    authorize(request.headers);
    const signal = OTLP_PATHS.get(path);
    if (signal && routes.otlp) return routes.otlp(signal, request, response);
    if (path === '/api/status') return send(response, 200, await routes.status());
    if (await routes.ui?.(path, request, response)) return;
    const intake = routes.otlp
      ? 'Send OTLP to /v1/traces and /v1/logs.'
      : 'This process does not have the role "ingest".';
    send(response, 404, { message: `Nothing is served here. ${intake} The status is at /api/status.` });
  }

  return createServer({ keepAliveTimeout: KEEP_ALIVE_MS }, (request, response) => {
    answer(request, response).catch((error) => refuse(request, response, error));
  });
}

function send(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'content-type': 'application/json', 'cache-control': 'no-store' });
  response.end(`${JSON.stringify(body, null, 2)}\n`);
}

/** The check throws unless the headers hold the token. */
export function authorizer(token: string | undefined): (headers: { authorization?: string }) => void {
  if (token === undefined) return () => {};
  // Digests have one length, so comparing them tells nothing about the token's.
  const digest = (text: string): Buffer => hash('sha256', text, 'buffer');
  const expected = digest(token);
  return ({ authorization = '' }) => {
    if (timingSafeEqual(digest(/^bearer +(.*)$/i.exec(authorization)?.[1] ?? ''), expected)) return;
    throw new AaaError('unauthorized', { message: 'Send the token as the header "Authorization: Bearer TOKEN".' });
  };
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
