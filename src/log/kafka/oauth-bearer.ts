// The OAUTHBEARER exchange (RFC 7628). That of kafkajs does not read the broker's reply, and takes a refusal for a login.
import type { TokenLogin } from '../../config/kafka.js';
import { systemClock } from '../../core/clock.js';
import { AaaError } from '../../core/errors.js';
import { excerpt } from '../../core/printable.js';
import type { Mechanism } from './connection.js';
import { NO_TOKEN } from './errors.js';
import { TokenSource } from './tokens.js';

const SEPARATOR = '\x01';
/** Messages carry their length in front. */
const LENGTH_BYTES = 4;

export function oauthBearer(login: TokenLogin): Mechanism {
  const tokens = new TokenSource(login, systemClock);
  const extensions = Object.entries(login.extensions ?? {}).map((pair) => pair.join('='));
  return {
    mechanism: 'oauthbearer',
    authenticationProvider: ({ saslAuthenticate }) => ({
      async authenticate() {
        const token = await tokens.current();
        const message = Buffer.from(['n,,', `auth=Bearer ${token}`, ...extensions, '', ''].join(SEPARATOR));
        const length = Buffer.alloc(LENGTH_BYTES);
        length.writeInt32BE(message.length);
        const refusal = await saslAuthenticate({
          request: { encode: async () => Buffer.concat([length, message]) },
          response: { decode: async (reply) => reply.subarray(LENGTH_BYTES), parse: async (reply) => String(reply) },
        }).catch((error) => {
          if (error.type !== 'SASL_AUTHENTICATION_FAILED') throw error;
          return String(error.message);
        });
        if (!refusal) return;
        tokens.forget(token);
        const said = excerpt(String(refusal).replaceAll(token, '[token]'), 300);
        throw new AaaError(NO_TOKEN, {
          message: `Kafka refused the login with this token: ${said}. Check kafka.sasl, and the token's issuer, audience and expiry.`,
          retryable: true,
        });
      },
    }),
  };
}
