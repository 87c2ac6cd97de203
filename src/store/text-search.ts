// What a search for text finds, in any store and in files.

import type { Run } from '../core/run.js';
import type { StoredRun } from './store.js';

/** Text as it is, or inside JSON. */
export type Form = 'plain' | 'json';

export interface TextSearch {
  /** A regular expression that every match fits, if case is ignored. `space` is the class of white space in its dialect. */
  pattern(form: Form, space?: string): string;
  /** The pieces that every match has, in this order. */
  literals(form: Form): string[];
  isIn(run: Run): boolean;
  isInText(text: string | null): boolean;
}

/** What people cannot tell apart, or type otherwise than a model writes it: each as it is in text, and in JSON. */
const alike = (space = String.raw`\s`): Record<Form, string>[] => [
  { plain: `${space}+`, json: String.raw`(?:${space}|\\[fnrt]|\\u000b)+` },
  { plain: "['‘’ʼ]", json: "['‘’ʼ]" },
  { plain: '["“”]', json: String.raw`\\?["“”]` },
];
const ALIKE = alike().map(({ plain }) => plain);

function written(part: string, form: Form): string {
  return form === 'json' ? JSON.stringify(part).slice(1, -1) : part;
}

function hasText(value: unknown, pattern: RegExp): boolean {
  if (typeof value === 'object') return value !== null && Object.values(value).some((each) => hasText(each, pattern));
  return value !== undefined && pattern.test(String(value));
}

/** Finds text in a run's content, or as one of its ids, in upper or lower case. Keys and figures do not count. */
export function textSearch(typed: string): TextSearch {
  const text = typed.trim();
  const parts = text.split(new RegExp(`(${ALIKE.join('|')})`));
  const pattern: TextSearch['pattern'] = (form, space) =>
    parts
      .map((part, index) =>
        index % 2 === 0
          ? written(part, form).replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
          : alike(space)[ALIKE.findIndex((each) => new RegExp(each).test(part))]?.[form],
      )
      .join('');
  const plain = new RegExp(pattern('plain'), 'i');
  return {
    pattern,
    literals: (form) => parts.flatMap((part, index) => (index % 2 === 0 ? written(part, form) : [])),
    isInText: (value) => hasText(value, plain),
    isIn(run) {
      const ids = [run.id, run.traceId, run.sessionId, run.userId];
      const turns = [run.history, run.messages, ...run.subAgents.map(({ messages = [] }) => messages)];
      const said = turns.flat().map(({ content }) => content);
      const calls = run.tools.map(({ name, args, result, errorMessage }) => [name, args, result, errorMessage]);
      const content = [
        run.input,
        run.answer,
        run.error,
        run.subAgents.map(({ error }) => error),
        said,
        calls,
        run.documents,
        run.metadata,
      ];
      return ids.some((id) => id?.toLowerCase() === text.toLowerCase()) || hasText(content, plain);
    },
  };
}

/** Whether it is in a run, or in the reason of a current verdict. */
export function isInStored(text: TextSearch, { run, verdicts }: Pick<StoredRun, 'run' | 'verdicts'>): boolean {
  return text.isIn(run) || verdicts.some(({ reason }) => text.isInText(reason));
}
