// Text has no index, which would slow every write. So it is looked for in three steps, each dearer than the last.
import type { Connection } from '../../log/database.js';
import type { Form, TextSearch } from '../text-search.js';
import type { Parameters } from './statements.js';

/** Gives a connection the operator REGEXP, which ignores case. */
export function addRegexp(database: Connection): void {
  const compiled = new Map<string, RegExp>();
  database.function('regexp', { deterministic: true }, (source: string, text: string) => {
    // A search has two patterns.
    if (!compiled.has(source) && compiled.size >= 2) compiled.clear();
    if (!compiled.has(source)) compiled.set(source, new RegExp(source, 'i'));
    return Number(compiled.get(source)?.test(text));
  });
}

/** SQLite knows the other case of ASCII letters alone. */
const FOREIGN_CASE = /(?!\p{ASCII})[\p{Changes_When_Lowercased}\p{Changes_When_Uppercased}]/u;

/** A condition that every matching run's JSON, or every matching text, meets, and few others. */
export function textTerm(text: TextSearch, column: string, form: Form, parameters: Parameters): string {
  const literals = text.literals(form).flatMap((literal) => literal.split(FOREIGN_CASE));
  const like = literals.filter(Boolean).map((literal) => `${literal.replace(/[\\%_]/g, '\\$&')}%`);
  const fits = like.length === 0 ? '' : `${column} LIKE ${parameters.of(`%${like.join('')}`)} ESCAPE '\\' AND `;
  return `${fits}${column} REGEXP ${parameters.of(text.pattern(form))}`;
}
