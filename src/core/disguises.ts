// Sees through the simple ways of hiding text. Every step is one pass, so the time is linear on any input.

const LOOK_ALIKES = 'авекмнорстухіјѕαβεικνορτυχ';
const LATIN = 'abekmhopctyxijsabeikvoptux';
const LOOK_ALIKE = new RegExp(`[${LOOK_ALIKES}]`, 'g');
const INVISIBLE = /[\p{M}\p{Cf}]/gu;
const NOT_ASCII = /[^\0-\x7f]/;

/** Lower case, without accents, invisible characters, wide forms or letters borrowed from other alphabets. */
export function plainText(text: string): string {
  if (!NOT_ASCII.test(text)) return text.toLowerCase();
  // Marks go first as well, since normalising a long run of them takes quadratic time.
  return text
    .replace(INVISIBLE, '')
    .normalize('NFKD')
    .replace(INVISIBLE, '')
    .toLowerCase()
    .replaceAll('ς', 'σ')
    .replace(/[‘’ʼ]/g, "'")
    .replace(LOOK_ALIKE, (letter) => LATIN[LOOK_ALIKES.indexOf(letter)] as string);
}

const DIGIT_FOR: Record<string, string> = { o: '0', i: '1', l: '1', e: '3', a: '4', s: '5', t: '7' };

/** Only the letters and digits, with `e` and `3` and their like made equal. Bytes that were no text stay, as breaks. */
export function skeleton(text: string): string {
  return plainText(text)
    .replace(/[^\p{L}\p{N}\ufffd]/gu, '')
    .replace(/[oileast]/g, (letter) => DIGIT_FOR[letter] as string);
}

const ESCAPE =
  /(?:%[\da-f]{2}){1,64}|&#x?[\da-f]{1,7};|\\{1,4}(?:u[\da-f]{4}|[nrt])|&[a-z]{2,6};|<\/?[a-z]{1,8} ?\/?>|\udb40[\udc20-\udc7e]/gi;

function character(code: number): string {
  return code <= 0x10ffff ? String.fromCodePoint(code) : '\ufffd';
}

function unescaped(sequence: string): string {
  if (sequence[0] === '%') return Buffer.from(sequence.replaceAll('%', ''), 'hex').toString();
  // Unicode's tag characters are a copy of ASCII that no screen shows.
  if (sequence[0] === '\udb40') return character(sequence.charCodeAt(1) - 0xdc00);
  if (sequence.startsWith('&#')) return character(Number(`0${sequence.slice(2, -1)}`));
  return /^\\+u/i.test(sequence) ? character(Number.parseInt(sequence.slice(-4), 16)) : ' ';
}

export function rot13(text: string): string {
  return text.replace(/[a-z]/gi, (letter) =>
    String.fromCharCode(letter.charCodeAt(0) + (letter.toLowerCase() < 'n' ? 13 : -13)),
  );
}

export function reversed(text: string): string {
  return Buffer.from(text, 'utf16le').reverse().swap16().toString('utf16le');
}

function fromCodes(text: string, code: RegExp, radix: number): string {
  return Buffer.from(Array.from(text.match(code) ?? [], (digits) => Number.parseInt(digits, radix))).toString();
}

export type Reading = [disguise: string | null, text: string];

/** The text, then what it would say under each encoding. Most readings of most texts are noise. */
export function* readingsOf(written: string): Generator<Reading> {
  yield [null, written];
  const text = written.replace(ESCAPE, unescaped);
  if (text !== written) yield ['escapes', text];
  yield ['reverse order', reversed(text)];
  yield ['ROT13', rot13(text)];
  // The encoded part may start anywhere, so each alignment is tried.
  const base64 = text.replace(/[^\w+/-]/g, '');
  for (let start = 0; start < 4; start++) yield ['Base64', Buffer.from(base64.slice(start), 'base64').toString()];
  if (!/\d/.test(text)) return;
  const hex = text.replace(/0x|[^\da-f]/gi, '');
  for (let start = 0; start < 2; start++) yield ['hexadecimal', Buffer.from(hex.slice(start), 'hex').toString()];
  yield ['character codes', fromCodes(text, /\d{2,3}/g, 10)];
  yield ['binary', fromCodes(text, /[01]{7,8}/g, 2)];
}

/** Makes a search for any of some phrases, whatever their case, spacing or encoding. It gives the reading with one. */
export function finderOf(phrases: readonly string[]): (text: string) => Reading | null {
  const skeletons = phrases.map(skeleton).filter(Boolean);
  return (text) => {
    if (phrases.some((phrase) => text.includes(phrase))) return [null, text];
    if (skeletons.length === 0 || text === '') return null;
    for (const reading of readingsOf(text)) {
      const bare = skeleton(reading[1]);
      if (skeletons.some((each) => bare.includes(each))) return reading;
    }
    return null;
  };
}
