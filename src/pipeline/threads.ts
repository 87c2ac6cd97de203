import type { MessagePort, Worker } from 'node:worker_threads';
import { type BirpcReturn, createBirpc } from 'birpc';
import { AaaError } from '../core/errors.js';

interface Message {
  /** Where birpc puts what a function threw. */
  e?: unknown;
  refusal?: Pick<AaaError, 'code' | 'message' | 'retryable'>;
}

export type Peer<Remote extends object> = BirpcReturn<Remote, object>;

/** Lets two threads call each other's functions. An AaaError keeps its code on the way, which cloning would drop. */
export function connect<Remote extends object>(port: MessagePort | Worker, functions: object): Peer<Remote> {
  return createBirpc<Remote, object>(functions, {
    post: (message) => port.postMessage(message),
    on: (listener) => port.on('message', listener),
    off: (listener) => port.off('message', listener),
    timeout: -1,
    serialize({ e, ...message }: Message): Message {
      if (!(e instanceof AaaError)) return e === undefined ? message : { ...message, e };
      return { ...message, refusal: { code: e.code, message: e.message, retryable: e.retryable } };
    },
    deserialize: (message: Message): Message =>
      message.refusal ? { ...message, e: new AaaError(message.refusal.code, message.refusal) } : message,
  });
}
