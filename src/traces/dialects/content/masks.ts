import type { Message } from '../../../core/run.js';

export const MASK = '__REDACTED__';

/** What libraries write in the place of content when its capture is off. */
const MASKS: ReadonlySet<unknown> = new Set([MASK, '[REDACTED]', '<REDACTED>', '<elided>']);

export function isMask(value: unknown): boolean {
  return typeof value === 'string' && value.length <= MASK.length && MASKS.has(value);
}

/** Blanks the masks in messages that were just parsed, so that none is taken for an answer. */
export function unmasked(messages: Message[] | null): Message[] | null {
  for (const message of messages ?? []) {
    // Mastra shortens each result in a prompt to its tool's name.
    const isShortened = message.role === 'tool' && message.content.startsWith('[tool-result: ');
    if (isShortened || isMask(message.content)) message.content = '';
    for (const call of message.toolCalls ?? []) if (isMask(call.args)) call.args = null;
  }
  return messages;
}
