// The page that asks a browser for a token. It is served in place of the UI, so a link keeps its view.
import { hash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Allowance } from '../../traces/receiver/allowance.js';
import { withBody } from '../../traces/receiver/body.js';
import { sessionCookie } from './session.js';
import { isSame, signInTokens, type Tokens } from './tokens.js';

const MAX_FORM_BYTES = 16 * 1024;

const STYLE = `:root{color-scheme:light dark;font:16px/1.5 system-ui,sans-serif}
main{max-width:22rem;margin:20vh auto;padding:0 1rem}h1{font-size:1.4rem}
input,button{box-sizing:border-box;width:100%;margin:.25rem 0 .75rem;padding:.6rem;font:inherit;border-radius:6px}
input{border:1px solid GrayText}button{border:0;background:#0b63ce;color:#fff;cursor:pointer}
[role=alert]{color:light-dark(#b3261e,#ffb4ab)}`;

const HEADERS = {
  'content-type': 'text/html; charset=utf-8',
  'content-security-policy': `default-src 'none'; style-src 'sha256-${hash('sha256', STYLE, 'base64')}'; img-src data:; form-action 'self'; frame-ancestors 'none'`,
  // Under "no-referrer", the form would be sent with the origin "null".
  'referrer-policy': 'same-origin',
  'cache-control': 'no-store',
  'www-authenticate': 'Bearer',
};

const CLOSED =
  '<p>This server has no read token, so nobody can sign in. Start it with <code>AAA_READ_TOKEN</code> set.</p>';

function formFor(tokens: Tokens, wasWrong = false): string {
  const rights = (['read', 'review'] as const).filter((right) => tokens[right] !== undefined);
  const name = `${rights.join(' or ')} token`;
  const variables = rights.map((right) => `<code>AAA_${right.toUpperCase()}_TOKEN</code>`).join(' or ');
  return `${wasWrong ? `<p role="alert">That is not the ${name}.</p>` : ''}<form method="post"><label>R${name.slice(1)}
<input name="token" type="password" autocomplete="current-password" required autofocus></label>
<button>Sign in</button></form><p>It is the ${variables} that this server was started with.</p>`;
}

function sendPage(response: ServerResponse, content: string): void {
  response.writeHead(401, HEADERS).end(
    `<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Sign in · aaa-eval</title><link rel="icon" href="data:,"><style>${STYLE}</style>
<main><h1>Sign in to aaa-eval</h1>${content}</main></html>\n`,
  );
}

export function askToSignIn(response: ServerResponse, tokens: Tokens): void {
  sendPage(response, signInTokens(tokens).length === 0 ? CLOSED : formFor(tokens));
}

export function isSignIn({ method, headers }: IncomingMessage): boolean {
  return method === 'POST' && headers['content-type']?.startsWith('application/x-www-form-urlencoded') === true;
}

/** Apart from that of ingest, which strangers could otherwise use up. */
const allowance = new Allowance();

export async function signIn(
  request: IncomingMessage,
  response: ServerResponse,
  tokens: Tokens,
  now: number,
): Promise<void> {
  if (signInTokens(tokens).length === 0) return askToSignIn(response, tokens);
  const form = await withBody(request, MAX_FORM_BYTES, allowance, async (body) => new URLSearchParams(String(body)));
  const token = signInTokens(tokens).find((each) => isSame(form.get('token')?.trim() ?? '', each));
  if (token === undefined) return sendPage(response, formFor(tokens, true));
  // Relative, for a proxy that serves us under a path. The browser keeps the fragment.
  const location = `./${/\?.*/s.exec(request.url ?? '')?.[0] ?? ''}`;
  response.writeHead(303, { location, 'set-cookie': sessionCookie(request.headers, token, now) }).end();
}
