// A browser's session: a cookie that is signed with the token that was typed, so every replica accepts it and none stores it.
import { createHmac, randomBytes } from 'node:crypto';
import type { IncomingHttpHeaders } from 'node:http';
import { isSame } from './tokens.js';

const SESSION_SECONDS = 7 * 24 * 3600;

export interface Session {
  id: string;
  expiresAt: number;
}

/** Browsers share cookies between ports, so servers on one machine each need a name. */
function cookieName({ host = '' }: IncomingHttpHeaders): string {
  return `aaa_session${/:(\d+)$/.exec(host)?.[1] ?? ''}`;
}

function signed(claim: string, token: string): string {
  return `${claim}.${createHmac('sha256', token).update(`aaa-eval session 2 ${claim}`).digest('base64url')}`;
}

/** The value of a Set-Cookie header. It is Lax, so that a link from a chat or an alert opens signed in. */
function setCookie(headers: IncomingHttpHeaders, value: string, seconds: number): string {
  const secure = headers.origin?.startsWith('https:') ? '; Secure' : '';
  return `${cookieName(headers)}=${value}; Max-Age=${seconds}; HttpOnly; SameSite=Lax${secure}`;
}

export function sessionCookie(headers: IncomingHttpHeaders, token: string, now: number): string {
  const claim = `${Math.floor(now / 1000) + SESSION_SECONDS}.${randomBytes(12).toString('hex')}`;
  return setCookie(headers, signed(claim, token), SESSION_SECONDS);
}

export function clearedCookie(headers: IncomingHttpHeaders): string {
  return setCookie(headers, '', 0);
}

/** Those of the request that this token signed, and that have not expired. */
export function sessionsIn(headers: IncomingHttpHeaders, token: string, now: number): Session[] {
  const pattern = new RegExp(String.raw`(?:^|; *)${cookieName(headers)}=((\d+)\.(\w+)\.[^;]*)`, 'g');
  return [...(headers.cookie?.matchAll(pattern) ?? [])].flatMap(([, value = '', expiry, id = '']) => {
    const expiresAt = Number(expiry) * 1000;
    return expiresAt > now && isSame(value, signed(`${expiry}.${id}`, token)) ? [{ id, expiresAt }] : [];
  });
}
