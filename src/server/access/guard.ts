import type { IncomingHttpHeaders } from 'node:http';
import type { Clock } from '../../core/clock.js';
import { messageOf } from '../../core/errors.js';
import type { Log } from '../../log/log.js';
import { EndedSessions } from './ended-sessions.js';
import { type Session, sessionsIn } from './session.js';
import { type SiteRules, siteCheck } from './sites.js';
import { checkBearer, isOpen, type Right, signInTokens, type Tokens } from './tokens.js';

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
      this.#check(right, headers);
    } catch (error) {
      if (right === 'ingest') this.#noteDenied(error);
      throw error;
    }
  }

  allows(right: Right, headers: IncomingHttpHeaders): boolean {
    try {
      this.#check(right, headers);
      return true;
    } catch {
      return false;
    }
  }

  /** Whether the pages may offer to label. */
  mayReview(headers: IncomingHttpHeaders): boolean {
    return this.#isReviewer(headers) || this.allows('review', headers);
  }

  /** No cookie counts before this resolves, since it may have been signed out. */
  async followSignOuts(log: Log, signal: AbortSignal, tokens = this.tokens): Promise<void> {
    if (signInTokens(tokens).length === 0 || this.#endedSessions) return;
    const ended = new EndedSessions(log, this.context.clock);
    await ended.catchUp();
    this.#endedSessions = ended;
    void ended.follow(signal);
  }

  isSignedIn(headers: IncomingHttpHeaders): boolean {
    return isOpen(this.tokens) || this.hasSession(headers);
  }

  hasSession(headers: IncomingHttpHeaders, tokens?: Tokens): boolean {
    return this.#sessionsIn(headers, tokens).some((session) => this.#endedSessions?.has(session) === false);
  }

  /** Ends the request's session, so that a copy of its cookie is worth nothing either. */
  async signOut(headers: IncomingHttpHeaders): Promise<void> {
    this.checkSite(headers);
    for (const session of this.#sessionsIn(headers)) await this.#endedSessions?.end(session);
  }

  #check(right: Right, headers: IncomingHttpHeaders): void {
    this.checkSite(headers);
    if ((right === 'read' || right === 'metrics') && this.isSignedIn(headers)) return;
    // A cookie goes with requests that the user never meant to make, so the browser must say whose page this is.
    const isFromOurPage = headers.origin !== undefined || headers['sec-fetch-site'] === 'same-origin';
    if (right === 'review' && isFromOurPage && this.#isReviewer(headers)) return;
    checkBearer(right, this.tokens, headers.authorization);
  }

  #isReviewer(headers: IncomingHttpHeaders): boolean {
    return this.hasSession(headers, { review: this.tokens.review });
  }

  #sessionsIn(headers: IncomingHttpHeaders, tokens: Tokens = this.tokens): Session[] {
    return signInTokens(tokens).flatMap((token) => sessionsIn(headers, token, this.context.clock.now()));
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
