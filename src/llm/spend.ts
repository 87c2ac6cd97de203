import { AaaError } from '../core/errors.js';

/** The code of a call that a cap refused, and of the verdict that is skipped for it. */
export const SPEND_CAP = 'spend_cap';

/** Replaces a reservation with what the call really cost, in USD. Called once. */
export type Settle = (usd: number) => void;

export interface SpendLimit {
  /**
   * Sets aside the most that a call can cost. Waits while only calls in flight are in the way, and rejects with the
   * code `spend_cap` when what is already spent leaves no room.
   */
  reserve(usd: number, signal?: AbortSignal): Promise<Settle>;
}

export function dollars(usd: number): string {
  return `$${usd.toLocaleString('en', usd < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: 2 })}`;
}

export function capReached(setting: string, cap: number, usd: number): AaaError {
  const message = `A call that may cost ${dollars(usd)} does not fit in what is left of ${setting} (${dollars(cap)}).`;
  return new AaaError(SPEND_CAP, { message });
}

export function isCapReached(error: unknown): error is AaaError {
  return error instanceof AaaError && error.code === SPEND_CAP;
}

interface Waiter {
  usd: number;
  grant(settle: Settle): void;
  refuse(error: unknown): void;
}

/** An amount in USD that the calls made under it do not exceed together, while none bills more than it reserved. */
export class SpendCap implements SpendLimit {
  #spent = 0;
  #reserved = 0;
  #inFlight = 0;
  readonly #waiting = new Set<Waiter>();

  /** `setting` is where the user gave the amount. */
  constructor(
    public maxCost: number,
    private readonly setting = 'maxCost',
  ) {
    if (typeof maxCost === 'number' && maxCost >= 0) return;
    throw new AaaError('invalid_options', { message: 'maxCost is an amount in USD, such as 5 or 0.25.' });
  }

  get spent(): number {
    return this.#spent;
  }

  reserve(usd: number, signal?: AbortSignal): Promise<Settle> {
    const leave = (): void => {
      this.#waiting.delete(waiter);
      waiter.refuse(signal?.reason);
      this.#serve();
    };
    let waiter: Waiter;
    return new Promise<Settle>((grant, refuse) => {
      signal?.throwIfAborted();
      waiter = { usd, grant, refuse };
      signal?.addEventListener('abort', leave);
      this.#waiting.add(waiter);
      this.#serve();
    }).finally(() => signal?.removeEventListener('abort', leave));
  }

  /** In order of arrival, so that small calls cannot starve a large one. */
  #serve(): void {
    for (const waiter of this.#waiting) {
      const { usd } = waiter;
      if (this.#spent + usd > this.maxCost) waiter.refuse(capReached(this.setting, this.maxCost, usd));
      else if (this.#spent + this.#reserved + usd > this.maxCost) return;
      else waiter.grant(this.#hold(usd));
      this.#waiting.delete(waiter);
    }
  }

  #hold(usd: number): Settle {
    this.#reserved += usd;
    this.#inFlight++;
    return (cost) => {
      // Rounding must not leave a crumb reserved, for which a call would wait for ever.
      this.#reserved = --this.#inFlight === 0 ? 0 : this.#reserved - usd;
      this.#spent += cost;
      this.#serve();
    };
  }
}

/** One reservation under each limit, or under none. */
export async function reserveAll(limits: readonly SpendLimit[], usd: number, signal?: AbortSignal): Promise<Settle> {
  const held: Settle[] = [];
  const settle: Settle = (cost) => {
    for (const each of held.splice(0)) each(cost);
  };
  try {
    for (const limit of limits) held.push(await limit.reserve(usd, signal));
    signal?.throwIfAborted();
    return settle;
  } catch (error) {
    settle(0);
    throw error;
  }
}

export function unpriced(model: string): AaaError {
  return new AaaError('unknown_price', {
    message:
      `The price of "${model}" is not known, so a spend cap cannot hold. Give the model a price in USD per million ` +
      'tokens, such as price: { input: 0.1, output: 0.4 }.',
  });
}
