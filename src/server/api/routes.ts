// The web UI's files and its read API.
import { readFile } from 'node:fs/promises';
import type { IncomingMessage, OutgoingHttpHeaders, ServerResponse } from 'node:http';
import { AaaError, messageOf } from '../../core/errors.js';
import { isOpen, tokensOf } from '../access/tokens.js';
import type { StageSettings } from '../stages.js';
import { traceLinksOf } from './links.js';
import { Reader } from './reader.js';
import type { Setup } from './shapes.js';
import { smallJsonOf, withExperiment } from './upload.js';
import { type Method, VIEWS } from './views.js';

/** Nothing inline runs, nothing loads from elsewhere, and no text can be made into markup. */
const POLICY =
  "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
  "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'";

const HEADERS = {
  'content-security-policy': POLICY,
  'x-content-type-options': 'nosniff',
  'referrer-policy': 'no-referrer',
  'cache-control': 'no-store',
};

const FILES = new Map([
  ['/', ['index.html', 'text/html']],
  ['/app.js', ['app.js', 'text/javascript']],
  ['/app.css', ['app.css', 'text/css']],
  ['/icon.svg', ['icon.svg', 'image/svg+xml']],
]);

const JSON_TYPE = 'application/json';
const STATUSES: Record<string, number> = {
  invalid_query: 400,
  not_found: 404,
  wrong_method: 405,
  too_large: 413,
  not_otlp: 400,
  unsupported_type: 415,
  overloaded: 429,
};

interface Answer {
  type: string;
  body: string | Buffer;
  headers?: OutgoingHttpHeaders;
}

export interface WebUi {
  answer(path: string, request: IncomingMessage, response: ServerResponse, mayReview: () => boolean): Promise<boolean>;
  close(): Promise<void>;
}

export function webUi({ config, roles, dataFolder }: StageSettings): WebUi {
  const withoutFolder = !roles.includes('store') ? 'role' : dataFolder === null ? 'memory' : null;
  const noStore = config.store.clickhouse ? null : withoutFolder;
  const tokens = tokensOf(config);
  const ingest = isOpen(tokens) ? 'open' : tokens.ingest ? 'token' : 'closed';
  const reader = noStore ? null : new Reader({ dataFolder, config });

  async function answerOf(...[path, request, response, mayReview]: Parameters<WebUi['answer']>): Promise<Answer> {
    const { view = '', id = '' } = viewAt(path) ?? {};
    const method = methodFor(view, request, response);
    const [file, type] = FILES.get(path) ?? [];
    if (file && type) return { type, body: await readFile(new URL(`./ui/${file}`, import.meta.url)) };
    if (view === 'setup') {
      return {
        type: JSON_TYPE,
        body: JSON.stringify({ noStore, links: traceLinksOf(config), ingest, mayReview: mayReview() } satisfies Setup),
      };
    }
    if (!reader) {
      const why = noStore === 'role' ? 'does not have the role "store"' : 'was started with --memory';
      throw new AaaError('not_found', { message: `This process ${why}, so it has no runs.` });
    }
    const query = (request.url ?? '').replace(/^[^?]*/, '');
    if (view === 'dataset') return download(reader, query, response);
    const ask = async (body?: unknown): Promise<Answer> => ({
      type: JSON_TYPE,
      body: await reader.ask((thread) => thread.json(method, view, { query, id, body })),
    });
    if (method === 'GET') return ask();
    return view === 'experiments' ? withExperiment(request, ask) : ask(await smallJsonOf(request));
  }

  return {
    async answer(path, request, response, mayReview) {
      if (!FILES.has(path) && !viewAt(path)) return false;
      const { type, body, headers } = await answerOf(path, request, response, mayReview).catch((error): Answer => {
        response.statusCode = (error instanceof AaaError && STATUSES[error.code]) || 503;
        return { type: JSON_TYPE, body: JSON.stringify({ message: messageOf(error) }) };
      });
      response.writeHead(response.statusCode, { ...HEADERS, ...headers, 'content-type': `${type}; charset=utf-8` });
      response.end(body);
      return true;
    },
    close: async () => reader?.close(),
  };
}

function viewAt(path: string): { view: string; id?: string } | undefined {
  const [, whole = '', list, id] = /^\/api\/((\w+)(?:\/([\w-]+))?)$/.exec(path) ?? [];
  if (whole === 'setup' || whole === 'dataset' || Object.hasOwn(VIEWS, whole)) return { view: whole };
  return id && Object.hasOwn(VIEWS, `${list}/:id`) ? { view: `${list}/:id`, id } : undefined;
}

function methodFor(view: string, request: IncomingMessage, response: ServerResponse): Method {
  const allowed = Object.keys(VIEWS[view] ?? { GET: true }) as Method[];
  const method = allowed.find((each) => each === (request.method === 'HEAD' ? 'GET' : request.method));
  if (method) return method;
  response.setHeader('allow', allowed.join(', ').replace('GET', 'GET, HEAD'));
  const message = `This address takes ${allowed.join(' or ')}. OTLP goes to /v1/traces.`;
  throw new AaaError('wrong_method', { message });
}

async function download(reader: Reader, query: string, response: ServerResponse): Promise<Answer> {
  const abandoned = new Int32Array(new SharedArrayBuffer(4));
  response.once('close', () => Atomics.store(abandoned, 0, 1));
  const { name, text, cases, hasMore, skipped } = await reader.ask((thread) => thread.dataset(query, abandoned));
  const headers = {
    'content-disposition': `attachment; filename="${name}"`,
    'aaa-cases': cases,
    'aaa-more': String(hasMore),
    'aaa-skipped': skipped,
  };
  return { type: 'text/plain', body: text, headers };
}
