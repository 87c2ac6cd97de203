// Images, audio and files. A run keeps none of their bytes: a placeholder stands in the text where one was.
import { createHash } from 'node:crypto';
import { isMask } from './masks.js';
import { type Fields, firstOf, isFields, labelOf } from './values.js';

/** A part's type, or its one key, without case or separators: `input_image`, `inlineData`, `document-url`. */
const MEDIA_NAME =
  /^(?:input|output|computer|container)?(image|audio|video|document|file|screenshot|media|blob|binary|uri|inline|upload|resource)(?:url|data|file|id|link)?$/;
const KINDS = new Set(['image', 'audio', 'video']);
const DATA_KEYS = ['data', 'bytes', 'base64', 'b64_json', 'blob', 'file_data', 'content', 'image', 'result'];
const ADDRESS_KEYS = ['url', 'uri', 'image_url', 'file_url', 'file_uri', 'fileUri', 'file_id', 'fileId', 'path'];
const TYPE_KEYS = ['mime_type', 'mimeType', 'media_type', 'mediaType', 'contentType', 'image_mimetype', 'format'];
const NAME_KEYS = ['filename', 'file_name', 'name', 'title', 'display_name', 'displayName'];
const DATA_URL = /^data:([\w.+-]+\/[\w.+-]+)?[^,]{0,100};base64,/;
/** Langfuse's clients upload the bytes apart, under an id that starts their SHA-256. */
const LANGFUSE_MEDIA = /^@@@langfuseMedia:type=([\w.+/-]+)\|id=([\w-]{22})\|/;
const ADDRESS = /^[a-z][a-z\d+.-]{1,20}:\/\//;
/** Such as `<replaced>` or `<not serializable>`. */
const STAND_IN = /^<[\w ]{1,40}>$/;
const BASE64 = /^[\w+/=\r\n-]+$/;
const MOST_NESTED = 8;
const HASH_LENGTH = 16;
const LONGEST_NAME = 200;
const PLACEHOLDER = /\[(?:image|audio|video|file): [^\]\n]{1,400}\]/g;

export function isMediaName(name: string): boolean {
  return MEDIA_NAME.test(name);
}

/** Each provider nests the same few facts at a depth of its own. */
function factsOf(part: Fields, depth = 3): Fields {
  const inner = depth === 0 ? [] : Object.values(part).filter(isFields).slice(0, MOST_NESTED);
  const own = Object.entries(part).filter(([, value]) => typeof value === 'string' && value !== '');
  return Object.assign(Object.fromEntries(own), ...inner.map((each) => factsOf(each, depth - 1)));
}

function shownDigest(digest: Buffer): string {
  return `sha256:${digest.toString('hex').slice(0, HASH_LENGTH)}`;
}

function hashOf(content: Buffer | string): string {
  return shownDigest(createHash('sha256').update(content).digest());
}

/**
 * Such as `[image: image/png, 5120 bytes, sha256:9f86d081884c7d65]`. The hash is of the bytes, or of the address where
 * only that was recorded. An address is shown without its query and user, which can hold a token.
 */
export function placeholderOf(part: Fields, name: string): string {
  const facts = factsOf(part);
  const source = labelOf(firstOf(facts, [...DATA_KEYS, ...ADDRESS_KEYS, 'audio', 'video', 'file', 'text']));
  const inline = source === null ? null : DATA_URL.exec(source);
  const isAddress = source !== null && !inline && (ADDRESS.test(source) || source === firstOf(facts, ADDRESS_KEYS));
  const stored = source === null ? null : LANGFUSE_MEDIA.exec(source);
  const type = (inline ?? stored)?.[1] ?? labelOf(firstOf(facts, TYPE_KEYS));
  const kinds = [type?.split('/')[0], facts.modality, MEDIA_NAME.exec(name)?.[1]?.replace('screenshot', 'image')];
  const details = [type, labelOf(firstOf(facts, NAME_KEYS))];
  if (source === null || isMask(source) || STAND_IN.test(source)) details.push('content not recorded');
  else if (stored) details.push(shownDigest(Buffer.from(stored[2] as string, 'base64url')));
  else if (isAddress) details.push(source.replace(/[?#].*/s, '').replace(/\/\/[^/]*@/, '//'), hashOf(source));
  else {
    const data = source.slice(inline?.[0].length);
    const bytes = Buffer.from(data, inline || BASE64.test(data) ? 'base64' : 'utf8');
    details.push(`${bytes.length} bytes`, hashOf(bytes));
  }
  const shown = details.flatMap((each) => each?.slice(0, LONGEST_NAME).replace(/[[\]\s]/g, ' ') ?? []);
  return `[${kinds.find((kind) => KINDS.has(kind as string)) ?? 'file'}: ${shown.join(', ')}]`;
}

export function placeholdersIn(text: string): string[] {
  return text.match(PLACEHOLDER) ?? [];
}

export function isDataUrl(value: unknown): value is string {
  return typeof value === 'string' && DATA_URL.test(value);
}

/** A tool's own data can have a `type` of `file` too, so in a result only a part with bytes or a source counts. */
export function carriesMedia(part: Fields): boolean {
  const facts = factsOf(part);
  const isSourced = isFields(part.source) && ['base64', 'url', 'file'].includes(part.source.type as string);
  if (isSourced || part.image_url !== undefined || [facts.url, firstOf(facts, DATA_KEYS)].some(isDataUrl)) return true;
  const data = firstOf(facts, ['data', 'bytes', 'base64', 'blob']) ?? (facts.modality && facts.content);
  const isTyped = (firstOf(facts, TYPE_KEYS) ?? facts.modality) !== undefined;
  return isTyped && (typeof data === 'string' ? BASE64.test(data) : facts.modality !== undefined);
}
