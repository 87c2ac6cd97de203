// The OAUTHBEARER exchange (RFC 7628). That of kafkajs does not read the broker's reply, and takes a refusal for a login.
import kafkajs, { type Mechanism } from 'kafkajs';
import type { TokenLogin } from '../../config/kafka.js';
import { systemClock } from '../../core/clock.js';
import { excerpt } from '../../core/printable.js';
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
        throw new kafkajs.KafkaJSSASLAuthenticationError(
          `it did not accept the token (${said}), whose issuer, audience or expiry may not suit it`,
        );
      },
    }),
  };
}
