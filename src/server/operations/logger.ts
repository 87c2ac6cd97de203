import { printable } from '../../core/printable.js';
import { standardRedactor } from '../../core/redaction/redactor.js';
import { isSecretName } from '../../core/redaction/secrets.js';

const MAX_MESSAGE_LENGTH = 2000;
/** A shorter value would be found in ordinary words. */
const MIN_SECRET_LENGTH = 6;

export interface Logger {
  /** `facts` become fields, or in a terminal, lines below the message. */
  info(message: string, facts?: Record<string, string | undefined>): void;
  warn(message: string): void;
  error(message: string): void;
  /** A message as a warning would show it. */
  scrubbed(message: string): string;
  /** From now on, the secrets of these settings are taken out too. */
  hide(settings: object): void;
}

/** The values under keys that name a secret, those of headers and webhooks, and the passwords in URLs. PWD is the shell's folder, not a password. */
function secretsIn(value: unknown, isSecret = false): string[] {
  if (typeof value === 'string' && isSecret) return [value, value.replace(/^(?:bearer|basic) +/i, '')];
  if (typeof value === 'string') return /^\w+:\/\/[^/:]*:([^/]*)@/.exec(value)?.slice(1) ?? [];
  return Object.entries(value ?? {}).flatMap(([key, inner]) =>
    secretsIn(
      inner,
      isSecret ||
        key === 'headers' ||
        key === 'webhook' ||
        (typeof inner === 'string' && key !== 'PWD' && isSecretName(key)),
    ),
  );
}

/**
 * Writes JSON lines, or text to a terminal. Problems quote other programs, so the secrets that are found in `settings`
 * are taken out of them, with whatever else looks like a secret or personal data.
 */
export function logger(stream: { isTTY?: boolean; write(text: string): unknown }, settings: object): Logger {
  const redactor = standardRedactor();
  let secrets: string[] = [];
  hide(settings);

  function hide(more: object): void {
    secrets = [...new Set([...secrets, ...secretsIn(more)])]
      .filter(({ length }) => length >= MIN_SECRET_LENGTH)
      .sort((a, b) => b.length - a.length);
  }

  function write(
    level: 'info' | 'warn' | 'error',
    message: string,
    facts: Record<string, string | undefined> = {},
  ): void {
    const time = new Date().toISOString();
    if (!stream.isTTY) return void stream.write(`${printable(JSON.stringify({ time, level, message, ...facts }))}\n`);
    const lines = Object.entries(facts).flatMap(([name, fact]) => (fact ? `  ${name.padEnd(7)} ${fact}` : []));
    stream.write(`${printable([level === 'info' ? message : `${time} ${message}`, ...lines].join('\n'))}\n`);
  }

  function scrubbed(message: string): string {
    const text = secrets.reduce((rest, secret) => rest.replaceAll(secret, '[SECRET]'), message);
    return redactor.scope().text(text).slice(0, MAX_MESSAGE_LENGTH).toWellFormed();
  }

  return {
    info: (message, facts) => write('info', message, facts),
    warn: (message) => write('warn', scrubbed(message)),
    error: (message) => write('error', scrubbed(message)),
    scrubbed,
    hide,
  };
}
