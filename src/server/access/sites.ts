// Keeps other sites' pages out. A browser on this machine can reach loopback, whichever site tells it to.
import type { IncomingHttpHeaders } from 'node:http';
import { isIP } from 'node:net';
import { AaaError } from '../../core/errors.js';
import { excerpt } from '../../core/printable.js';

/** No site can own these names. Containers reach their host by the last two. */
const LOCAL_NAME = /^(?:(?:.+\.)?localhost|host\.(?:docker|containers)\.internal)$/;
const HOW_TO_ALLOW = 'add it to "allowedHosts" in the configuration, or to AAA_ALLOWED_HOSTS';

function urlOf(host: string): URL | null {
  const text = host.includes('://') ? host : `http://${host}`;
  return URL.canParse(text) ? new URL(text) : null;
}

const nameOf = ({ hostname }: URL): string => hostname.replace(/^\[|[\].]$/g, '');

export interface SiteRules {
  /** The `--host` that the server was given. */
  host: string;
  isLoopback: boolean;
  allowedHosts?: readonly string[];
}

/** The check throws if a page of another site may have made the request. */
export function siteCheck({ host, isLoopback, allowedHosts = [] }: SiteRules): (headers: IncomingHttpHeaders) => void {
  const allowed = allowedHosts.map((each) => {
    const url = urlOf(each);
    if (url && !each.includes('*')) return url;
    const message = `"${each}" in the allowed hosts is not a host name. Write each in full, as in aaa.example.com.`;
    throw new AaaError('invalid_config', { message });
  });
  const names = new Set([host.toLowerCase(), ...allowed.map(nameOf)]);
  // Beyond loopback a server has names that it cannot know, and its tokens guard it.
  const checksHost = isLoopback || allowed.length > 0;

  /** A site can point its own name at this machine, and its pages then count as ours. It cannot do so with an address. */
  function checkHost(asked: string): void {
    const url = urlOf(asked);
    const name = url ? nameOf(url) : asked;
    if (isIP(name) || LOCAL_NAME.test(name) || names.has(name)) return;
    const message = `This server does not answer to the name "${excerpt(name, 100)}". If that name is yours, ${HOW_TO_ALLOW}.`;
    throw new AaaError('foreign_site', { message });
  }

  function isOwnPage(headers: IncomingHttpHeaders, asked: string): boolean {
    const { origin, 'sec-fetch-site': site } = headers;
    if (site === 'same-origin' || site === 'none') return true;
    // Following a link shows the answer to the user alone.
    if (origin === undefined) return site === undefined || headers['sec-fetch-dest'] === 'document';
    const from = origin.includes('://') ? urlOf(origin)?.host : undefined;
    return from !== undefined && [urlOf(asked), ...allowed].some((url) => url?.host === from);
  }

  return (headers) => {
    const asked = String(headers[':authority'] ?? headers.host ?? '');
    if (checksHost && asked !== '') checkHost(asked);
    if (isOwnPage(headers, asked)) return;
    const from = excerpt(headers.origin ?? 'another site', 100);
    const message = `A page of ${from} may not use this server. If that is this server's own address behind a proxy, ${HOW_TO_ALLOW}.`;
    throw new AaaError('foreign_site', { message });
  };
}
