// A browser's session: a cookie that is signed with the read token, so every replica accepts it and none stores it.
import { createHmac } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isSame } from './tokens.js';

const SESSION_SECONDS = 7 * 24 * 3600;

/** Browsers share cookies between ports, so servers on one machine each need a name. */
function cookieName({ host = '' }: IncomingHttpHeaders): string {
  return `aaa_session${/:(\d+)$/.exec(host)?.[1] ?? ''}`;
}

function signed(expiry: number, token: string): string {
  return `${expiry}.${createHmac('sha256', token).update(`aaa-eval session 1 ${expiry}`).digest('base64url')}`;
}

/** The value of a Set-Cookie header. It is Lax, so that a link from a chat or an alert opens signed in. */
export function sessionCookie(headers: IncomingHttpHeaders, token: string, now: number): string {
  const value = signed(Math.floor(now / 1000) + SESSION_SECONDS, token);
  const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
  return `${cookieName(headers)}=${value}; Max-Age=${SESSION_SECONDS}; HttpOnly; SameSite=Lax${secure}`;
}

export function hasSession(headers: IncomingHttpHeaders, token: string, now: number): boolean {
  const cookies = headers.cookie?.matchAll(new RegExp(`(?:^|; *)${cookieName(headers)}=((\\d+)[^;]*)`, 'g')) ?? [];
  return [...cookies].some(
    ([, value = '', expiry]) => Number(expiry) * 1000 > now && isSame(value, signed(Number(expiry), token)),
  );
}
