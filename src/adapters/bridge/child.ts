// One Python process, and the calls that it has under way. The other end is python/aaa_worker.py.
import { type ChildProcessWithoutNullStreams, spawn } from 'node:child_process';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Clock } from '../../core/clock.js';
import { AaaError, messageOf } from '../../core/errors.js';
import { pythonPath } from '../python-path.js';

const WORKER = join(pythonPath, 'aaa_worker.py');
/** Starts each message, which tells it from what a wrapper script or a site hook prints before the worker runs. */
const MARK = '\x1eaaa ';
const LAST_WORDS = 600;
/** How long a call that was given up may go on, before the process is taken to be stuck in it. */
const GRACE_MS = 10_000;

export interface Question {
  prompt: string;
  schema: Record<string, unknown> | null;
}

export interface CallOptions {
  signal: AbortSignal;
  clock: Clock;
  /** Answers what the call asks of the judge. */
  onQuestion?(question: Question): Promise<unknown>;
}

interface Call extends CallOptions {
  resolve(result: unknown): void;
  reject(error: unknown): void;
  /** Set once the caller has given up. */
  isOverdue?(): boolean;
}

interface Message extends Question {
  id: number;
  question?: number;
  result?: unknown;
  error?: { code: string; message: string };
}

/** Python would take half of a surrogate pair, and then fail wherever it is encoded. */
function wellFormed(_key: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}

export class PythonChild {
  /** False once it has ended or is stuck. */
  takesCalls = true;
  readonly #process: ChildProcessWithoutNullStreams;
  readonly #calls = new Map<number, Call>();
  #lastId = 0;
  #lastWords = '';

  constructor(python: string) {
    const child = spawn(python, [WORKER], { windowsHide: true });
    this.#process = child;
    child.on('error', (cause) => {
      const message = `Cannot run ${python} (${messageOf(cause)}). Set "python" to the interpreter that has the library, such as .venv/bin/python.`;
      this.#end(new AaaError('python_not_found', { message, cause }));
    });
    // Not `close`, which waits for any process that has inherited the pipes. The delay lets the last output be read.
    child.on('exit', (code, signal) => {
      this.takesCalls = false;
      setTimeout(() => {
        const message = `${python} ended with ${signal ?? `status ${code}`}, and starts again for the next call. ${this.#lastWords.trim()}`;
        this.#end(new AaaError('python_died', { message: message.trim(), retryable: true }));
      }, 50);
    });
    child.stdin.on('error', () => {});
    child.stderr.setEncoding('utf8').on('data', (text: string) => {
      this.#lastWords = (this.#lastWords + text).slice(-LAST_WORDS);
    });
    createInterface({ input: child.stdout }).on('line', (line) => {
      const at = line.indexOf(MARK);
      if (at >= 0) this.#receive(JSON.parse(line.slice(at + MARK.length)));
    });
    for (const pipe of [child.stdin, child.stdout, child.stderr]) (pipe as Socket).unref();
    process.once('exit', this.#kill);
  }

  call<Result>(request: object, options: CallOptions): Promise<Result> {
    const { signal, clock } = options;
    signal.throwIfAborted();
    const id = ++this.#lastId;
    const giveUp = (): void => {
      const call = this.#calls.get(id);
      if (!call) return;
      const deadline = clock.now() + GRACE_MS;
      call.isOverdue = () => clock.now() >= deadline;
      call.reject(signal.reason);
      this.#review();
    };
    signal.addEventListener('abort', giveUp);
    return new Promise<Result>((resolve, reject) => {
      this.#send({ id, ...request });
      this.#calls.set(id, { ...options, resolve: resolve as Call['resolve'], reject });
      this.#review();
    }).finally(() => signal.removeEventListener('abort', giveUp));
  }

  /** A thread of Python cannot be stopped, so a process that is stuck in a call is replaced. */
  retireIfStuck(): void {
    if (![...this.#calls.values()].some((call) => call.isOverdue?.())) return;
    this.takesCalls = false;
    this.#review();
  }

  readonly #kill = (): void => void this.#process.kill('SIGKILL');

  /** It keeps Node running only while someone waits for it. */
  #review(): void {
    const isAwaited = [...this.#calls.values()].some((call) => !call.isOverdue);
    if (isAwaited) this.#process.ref();
    else if (this.takesCalls) this.#process.unref();
    else this.#kill();
  }

  #send(message: object): void {
    this.#process.stdin.write(`${JSON.stringify(message, wellFormed)}\n`);
  }

  #receive({ id, question, prompt, schema, result, error }: Message): void {
    const call = this.#calls.get(id);
    if (question !== undefined) {
      const answer = call?.onQuestion?.({ prompt, schema }) ?? Promise.reject(new Error('The call has ended.'));
      answer.then(
        (reply) => this.#send({ question, reply }),
        (refusal) => this.#send({ question, refusal: messageOf(refusal) }),
      );
      return;
    }
    this.#calls.delete(id);
    if (error) call?.reject(new AaaError(error.code, error));
    else call?.resolve(result);
    this.#review();
  }

  #end(error: AaaError): void {
    this.takesCalls = false;
    process.off('exit', this.#kill);
    for (const call of this.#calls.values()) call.reject(error);
    this.#calls.clear();
  }
}

const children = new Map<string, PythonChild>();

/** The one process of an interpreter, which is started if need be. */
export function childOf(python: string): PythonChild {
  let child = children.get(python);
  child?.retireIfStuck();
  if (!child?.takesCalls) {
    child = new PythonChild(python);
    children.set(python, child);
  }
  return child;
}
