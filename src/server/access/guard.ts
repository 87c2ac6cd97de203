import type { IncomingHttpHeaders } from 'node:http';
import type { Clock } from '../../core/clock.js';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../log/log.js';
import { EndedSessions } from './ended-sessions.js';
import { type Session, sessionsIn } from './session.js';
import { type SiteRules, siteCheck } from './sites.js';
import { checkBearer, isOpen, type Right, type Tokens } from './tokens.js';

const WARN_EVERY_MS = 60_000;

/** Decides who comes in, over HTTP and gRPC alike. */
export class Guard {
  /** Throws if another site's page may have made the request. */
  checkSite: (headers: IncomingHttpHeaders) => void;
  /** Requests of senders that were turned away. */
  deniedSenders = 0;
  #endedSessions: EndedSessions | undefined;
  #warnedAt = Number.NEGATIVE_INFINITY;

  constructor(
    public tokens: Tokens,
    sites: SiteRules,
    readonly context: { clock: Clock; warn(message: string): void },
  ) {
    this.checkSite = siteCheck(sites);
  }

  /** For a new configuration. A cookie ends with the token that signed it. */
  change(tokens: Tokens, sites: SiteRules): void {
    [this.checkSite, this.tokens] = [siteCheck(sites), tokens];
  }

  /** Throws unless the request has the right. */
  admit(right: Right, headers: IncomingHttpHeaders): void {
    try {
      this.checkSite(headers);
      // A cookie goes with requests that the user never meant to make, so it can only read.
      if ((right === 'read' || right === 'metrics') && this.isSignedIn(headers)) return;
      checkBearer(right, this.tokens, headers.authorization);
    } catch (error) {
      if (right === 'ingest') this.#noteDenied(error);
      throw error;
    }
  }

  /** No cookie counts before this resolves, since it may have been signed out. */
  async followSignOuts(log: Log, signal: AbortSignal, tokens = this.tokens): Promise<void> {
    if (tokens.read === undefined || this.#endedSessions) return;
    const ended = new EndedSessions(log, this.context.clock);
    await ended.catchUp();
    this.#endedSessions = ended;
    void ended.follow(signal);
  }

  isSignedIn(headers: IncomingHttpHeaders): boolean {
    return isOpen(this.tokens) || this.hasSession(headers);
  }

  hasSession(headers: IncomingHttpHeaders): boolean {
    return this.#sessionsIn(headers).some((session) => this.#endedSessions?.has(session) === false);
  }

  /** Ends the request's session, so that a copy of its cookie is worth nothing either. */
  async signOut(headers: IncomingHttpHeaders): Promise<void> {
    this.checkSite(headers);
    for (const session of this.#sessionsIn(headers)) await this.#endedSessions?.end(session);
  }

  #sessionsIn(headers: IncomingHttpHeaders): Session[] {
    const { read } = this.tokens;
    return read === undefined ? [] : sessionsIn(headers, read, this.context.clock.now());
  }

  /** Senders drop what is refused, and most say little about it. */
  #noteDenied(error: unknown): void {
    const { clock, warn } = this.context;
    this.deniedSenders++;
    if (clock.now() - this.#warnedAt < WARN_EVERY_MS) return;
    this.#warnedAt = clock.now();
    warn(`Telemetry was turned away. The sender was told: ${messageOf(error)}`);
  }
}
