// Who may do what. With no token set, everything is open. With any, each right needs a token that grants it.
import { hash, timingSafeEqual } from 'node:crypto';
import type { Config } from '../../config/schema.js';
import { AaaError } from '../../core/errors.js';

export type Right = 'ingest' | 'metrics' | 'read' | 'review' | 'admin';
export type Tokens = Partial<Record<Right, string>>;

/** The token that is named after each right. */
const TOKENS = {
  ingest: { key: 'token', variable: 'AAA_TOKEN', grants: ['ingest'] },
  metrics: { key: 'metricsToken', variable: 'AAA_METRICS_TOKEN', grants: ['metrics'] },
  read: { key: 'readToken', variable: 'AAA_READ_TOKEN', grants: ['read', 'metrics'] },
  review: { key: 'reviewToken', variable: 'AAA_REVIEW_TOKEN', grants: ['review', 'read', 'metrics'] },
  admin: { key: 'adminToken', variable: 'AAA_ADMIN_TOKEN', grants: ['admin', 'review', 'read', 'metrics'] },
} as const;
const RIGHTS = Object.keys(TOKENS) as Right[];

export type AccessConfig = Pick<Config, (typeof TOKENS)[Right]['key'] | 'allowedHosts'>;

/** Fills in what the configuration leaves out. */
export function withAccessFrom<Settings extends AccessConfig>(env: NodeJS.ProcessEnv, config: Settings): Settings {
  const tokens = Object.values(TOKENS).map(({ key, variable }) => [
    key,
    config[key] ?? (env[variable]?.trim() || undefined),
  ]);
  const allowedHosts = config.allowedHosts ?? env.AAA_ALLOWED_HOSTS?.split(/[\s,]+/).filter(Boolean);
  return { ...config, ...Object.fromEntries(tokens), allowedHosts };
}

export function tokensOf(config: AccessConfig): Tokens {
  return Object.fromEntries(
    RIGHTS.flatMap((right) => (config[TOKENS[right].key] ? [[right, config[TOKENS[right].key]]] : [])),
  );
}

export function isOpen(tokens: Tokens): boolean {
  return Object.keys(tokens).length === 0;
}

function grants(holder: Right, right: Right): boolean {
  return (TOKENS[holder].grants as readonly Right[]).includes(right);
}

/** The weakest token that is set and has the right. */
export function tokenFor(right: Right, tokens: Tokens): string | undefined {
  return RIGHTS.map((holder) => (grants(holder, right) ? tokens[holder] : undefined)).find(Boolean);
}

/** Those that a browser may sign in with. The admin token is not among them, so that no cookie can change more than labels. */
export function signInTokens({ read, review }: Tokens): string[] {
  return [read, review].filter((token) => token !== undefined);
}

export function describeAccess(tokens: Tokens): string {
  if (isOpen(tokens)) return 'open to programs on this machine';
  const note = signInTokens(tokens).length === 0 ? '; the web UI is closed until AAA_READ_TOKEN is set' : '';
  return `by token, for ${Object.keys(tokens).join(', ')}${note}`;
}

function howToSet(right: Right): string {
  return `${TOKENS[right].variable}, or "${TOKENS[right].key}" in the configuration`;
}

/** Digests have one length, so comparing them tells nothing about the secret's. */
export function isSame(given: string, secret: string): boolean {
  return timingSafeEqual(hash('sha256', given, 'buffer'), hash('sha256', secret, 'buffer'));
}

/** Throws unless the header holds a token that has the right. */
export function checkBearer(right: Right, tokens: Tokens, authorization = ''): void {
  if (isOpen(tokens)) return;
  const given = /^bearer +(.*)$/i.exec(authorization)?.[1] ?? '';
  const holder = RIGHTS.find((each) => tokens[each] !== undefined && isSame(given, tokens[each]));
  if (holder && grants(holder, right)) return;
  const step = tokenFor(right, tokens)
    ? `Send the ${right} token (${TOKENS[right].variable}) as the header "Authorization: Bearer TOKEN".`
    : `This server has no ${right} token. Start it with ${howToSet(right)}.`;
  if (!holder) throw new AaaError('unauthorized', { message: step });
  throw new AaaError('forbidden', { message: `The ${holder} token does not allow this. ${step}` });
}

/** Refuses a set of tokens that would leave the server exposed, or unable to do its job. */
export function checkTokens(tokens: Tokens, server: { exposedOn: string | null; needsSenders: boolean }): void {
  const refuse = (message: string): never => {
    throw new AaaError('token_required', { message });
  };
  if (server.exposedOn !== null && isOpen(tokens)) {
    refuse(
      `Listening on ${server.exposedOn} lets other machines in, so it needs a token. Set AAA_TOKEN for senders, who ` +
        'add the header "Authorization: Bearer TOKEN", and AAA_READ_TOKEN for the web UI and the API.',
    );
  }
  if (server.needsSenders && !isOpen(tokens) && tokens.ingest === undefined) {
    refuse(`Once any token is set, senders need one too, or nothing could be received. Set ${howToSet('ingest')}.`);
  }
  for (const right of RIGHTS.filter((each) => tokens[each] !== undefined)) {
    const { variable } = TOKENS[right];
    if (!/^[\x20-\x7e]+$/.test(tokens[right] ?? ''))
      refuse(`${variable} is sent in a header, so write it in ASCII, on one line.`);
    const twin = RIGHTS.find((other) => other !== right && tokens[other] === tokens[right]);
    if (twin) {
      refuse(`${variable} and ${TOKENS[twin].variable} are the same, so either has the other's rights. Change one.`);
    }
  }
}
