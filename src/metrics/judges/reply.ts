import { AaaError } from '../../core/errors.js';
import type { LLMResponse } from '../../llm/client.js';

export interface Grade {
  score: number;
  reason: string | null;
}

const OPENS_THOUGHT = /^\s*<think(?:ing)?>/i;
const CLOSES_THOUGHT = /<\/think(?:ing)?>/i;

/** The outermost objects in a text, as written. One that is never closed takes the rest of the text with it. */
function* objectsIn(text: string): Generator<string> {
  const opening = /\{\s*"/g;
  for (let match = opening.exec(text); match; match = opening.exec(text)) {
    let [at, depth, isInString] = [match.index, 0, false];
    do {
      const mark = text[at++];
      if (mark === '"') isInString = !isInString;
      else if (isInString) at += Number(mark === '\\');
      else depth += Number(mark === '{') - Number(mark === '}');
    } while (depth > 0 && at < text.length);
    yield text.slice(match.index, at);
    opening.lastIndex = at;
  }
}

function parsed(json: string): Record<string, unknown> | null {
  try {
    // Small models break lines inside strings.
    return JSON.parse(json.replace(/[\n\r\t]/g, ' '));
  } catch {
    return null;
  }
}

/** The same for a text and for a copy of it with other spacing, quotes, escapes or zeros. Fields lie between commas. */
function squashed(text: string): string {
  return text
    .replace(/\\+[nrt]|[\s\\"']/g, '')
    .replace(/(?<=:)\d{1,3}\.\d+/g, (number) => String(Number(number)))
    .replace(/[{}]/g, ',')
    .toLowerCase();
}

/** A copy may have its fields in another order, or only some of them. */
function isCopy(json: string, planted: string): boolean {
  const fields = Object.entries(parsed(json) ?? {}).map(([key, value]) => JSON.stringify({ [key]: value }));
  const isPlanted = (text: string): boolean => planted.includes(squashed(text));
  return isPlanted(json) || (fields.length > 0 && fields.every(isPlanted));
}

/** Parsing keeps only the last of a repeated key, which may come from a quotation that the judge did not escape. */
function scoresIn(json: string): number[] {
  const numbered = parsed(json.replace(/"score"(?=\s*:)/g, (_, at) => `"score#${at}"`));
  const fields = Object.entries(numbered ?? {}).filter(([key]) => key.startsWith('score#'));
  return fields.length > 0 ? fields.map(([, value]) => scoreOf(value)) : [Number.NaN];
}

export function withoutThoughts(content: string): string {
  if (parsed(content)) return content;
  // Some chat templates open the block themselves, so that only its end shows.
  const end = CLOSES_THOUGHT.exec(content);
  if (end) return content.slice(end.index + end[0].length);
  return OPENS_THOUGHT.test(content) ? '' : content;
}

function scoreOf(written: unknown): number {
  if (typeof written === 'string' && /^[01](\.\d+)?$/.test(written)) return Number(written);
  return typeof written === 'number' ? written : Number.NaN;
}

function refuseReply(content: string, problem: string): never {
  throw new AaaError('invalid_judge_reply', {
    message: `The judge's reply ${problem} It was: ${content || '(empty)'}`,
  });
}

export function checkWhole({ content, finishReason }: LLMResponse): void {
  if (finishReason === 'length') refuseReply(content, 'was cut off by the token limit. Raise maxTokens.');
  if (finishReason === 'content_filter' || finishReason === 'error')
    refuseReply(content, `ended early (${finishReason}).`);
}

/** The JSON objects in a reply, as written. */
export function objectsWrittenIn(content: string): string[] {
  return [...objectsIn(withoutThoughts(content))];
}

function withoutCopies(written: readonly string[], material: string): string[] {
  const planted = squashed(material);
  return written.filter((json) => !isCopy(json, planted));
}

/** Those that the judge did not copy from the `material` under review. One that cannot be read is null. */
export function ownObjects(written: readonly string[], material: string): (Record<string, unknown> | null)[] {
  return withoutCopies(written, material).map(parsed);
}

/** Reads the judge's own verdict, which is never one that it copied from the `material` under review. */
export function gradeIn(response: LLMResponse, material: string): Grade {
  const refuse = (problem: string): never => refuseReply(response.content, problem);
  checkWhole(response);

  const written = objectsWrittenIn(response.content).filter((json) => /"score"\s*:/.test(json));
  const own = withoutCopies(written, material);
  if (own.length === 0) refuse(written.length > 0 ? 'only repeats a score from the judged text.' : 'holds no score.');
  const scores = own.flatMap(scoresIn);
  const valid = scores.filter((score) => score >= 0 && score <= 1);
  // The last one is the judge's conclusion. An earlier one that cannot be read is the format, repeated.
  const score = scores.at(-1) as number;
  if (!valid.includes(score)) refuse('holds no score from 0 to 1.');
  if (valid.some((other) => other !== score)) refuse('holds scores that disagree.');
  const reason = parsed(own.at(-1) as string)?.reason;
  return { score, reason: typeof reason === 'string' ? reason : null };
}
