// E-mail addresses and phone numbers. Every repeat in a pattern is bounded, which keeps the time linear.
import { digitsOf, eachMatch, type Finder } from './finding.js';

/** Scripts that put no space between an address and the words around it. */
const UNSPACED = String.raw`\p{scx=Han}\p{scx=Hiragana}\p{scx=Katakana}\p{scx=Hangul}\p{scx=Thai}`;
const LETTER = String.raw`[\p{L}\p{M}\p{N}]`;
const SPACED_LETTER = `[${LETTER}--[${UNSPACED}]]`;

/** Starts at the @ and looks back for the name, so text without addresses is only scanned. */
const EMAIL_SOURCE = String.raw`@(?:[${LETTER}\-]{1,63}\.){1,8}(?:xn--[a-z\d\-]{1,59}|[[\p{L}\p{M}]--[${UNSPACED}]]{2,24}|[${UNSPACED}]{2,8})`;
const NAME_SOURCE = String.raw`(?<=([${SPACED_LETTER}._%+'\-]{1,64}|[${LETTER}._%+\-]{1,64}|"[^"@\n]{1,64}"))`;
let email: { domain: RegExp; name: RegExp } | undefined;

/** As in `logo@2x.png` and `react@19.0.0-rc.next`. */
const NOT_A_DOMAIN = /^@\d+\.\d+\.\d|\.(?:png|jpe?g|gif|svg|webp|tgz|js|css)$/i;
const AFTER_URL_PASSWORD = /(?<=:\/\/[^\s/@:"']{0,64}:[^\s/:"']{1,256})/y;

export const findEmails: Finder = (text, findings) => {
  if (!text.includes('@')) return;
  // Unicode classes take milliseconds to build, which an import should not pay.
  email ??= { domain: new RegExp(EMAIL_SOURCE, 'gv'), name: new RegExp(NAME_SOURCE, 'yv') };
  const { domain, name } = email;
  eachMatch(domain, text, ({ 0: host, index }) => {
    name.lastIndex = AFTER_URL_PASSWORD.lastIndex = index;
    const local = name.exec(text)?.[1]?.replace(/^['.]+/, '');
    if (!local || NOT_A_DOMAIN.test(host)) return;
    // In a URL the part before the @ is a password, which the secret finder takes without the host.
    if (AFTER_URL_PASSWORD.test(text)) return;
    const identity = (local + host).toLowerCase();
    findings.push({ start: index - local.length, end: index + host.length, kind: 'email', identity });
  });
};

const GAP = String.raw`[ .\u00a0\u202f\u2010-\u2013-]`;
const START = String.raw`(?<![\w+]|\w[./-]|\d:|[#$€£])`;
const END = String.raw`(?!\w|[.:/-]\d)`;
const NORTH_AMERICAN = String.raw`(?:\(\d{3}\)${GAP}?|\d{3}${GAP})\d{3}${GAP}\d{4}`;
const FORMS = [
  String.raw`\+1${GAP}?\(?\d{3}\)?${GAP}?\d{3}${GAP}?\d{4}`,
  String.raw`\+[2-9](?:${GAP}?(?:\(\d{1,4}\)${GAP}?)?\d){6,14}`,
  `(?:1${GAP})?${NORTH_AMERICAN}`,
  // With a trunk zero, as in most of Europe and Asia, or with 00 for the plus.
  String.raw`\(0\d{1,4}\)(?:${GAP}?\d){6,8}`,
  String.raw`0[1-9]\d{0,3}(?:${GAP}|/)\d(?:${GAP}?\d){5,8}`,
  String.raw`00[1-9]\d{0,2}${GAP}\d(?:${GAP}?\d){7,11}`,
];
const PHONE = new RegExp(`(?=[+(\\d])${START}(?:${FORMS.join('|')})${END}`, 'g');
const LABELLED_PHONE = new RegExp(
  String.raw`(?:phone|\b(?:tel|mobile|cell|fax|whatsapp|(?<!(?:tool|api|model) )call|text me|reach me))(?:[\W_]{1,4}(?:number|no|is|me|us|at|on)|number){0,3}` +
    String.raw`[^\w+(\n]{1,6}(\+?\(?\d(?:\)?${GAP}?\d){6,14})${END}`,
  'gi',
);

const DATE = /^(?:\d\d?[-./ ]\d\d?[-./ ](?:19|20)\d\d|(?:19|20)\d\d([-./])\d\d?\1\d\d?)(?!\d)/;
const AMOUNT_OR_ADDRESS = /^\+?\d[\d ]*\.\d+$|^\d{1,3}(?:\.\d{1,3}){3}$|^\+\d{1,3}(?:\.\d{3})+$|[ .]000[ .]000$/;
const AFTER_REFERENCE =
  /(?<=\b(?:order|invoice|ticket|ref|reference|sku|isbn|tracking)(?:[ _]?(?:number|no|id))?[^\w\n]{1,6})/iy;

/** The digits of a phone number, the same with and without North America's 1 and the international prefix. */
export function phoneIdentity(phone: string): string {
  return digitsOf(phone.replace('(0)', '')).replace(/^00|^1(?=\d{10}$)/, '');
}

export const findPhones: Finder = (text, findings) => {
  eachMatch(PHONE, text, ({ 0: phone, index }) => {
    const fewestDigits = /^\+\d+\D/.test(phone) ? 8 : 10;
    if (digitsOf(phone).length < fewestDigits || DATE.test(phone) || AMOUNT_OR_ADDRESS.test(phone)) return;
    AFTER_REFERENCE.lastIndex = index;
    if (phone[0] !== '+' && AFTER_REFERENCE.test(text)) return;
    findings.push({ start: index, end: index + phone.length, kind: 'phone', identity: phoneIdentity(phone) });
  });
  eachMatch(LABELLED_PHONE, text, ({ 0: whole, 1: phone = '', index }) => {
    if (DATE.test(phone) || AMOUNT_OR_ADDRESS.test(phone)) return;
    const end = index + whole.length;
    findings.push({ start: end - phone.length, end, kind: 'phone', identity: phoneIdentity(phone), isLabelled: true });
  });
};
