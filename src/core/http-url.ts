import { unescape as percentDecoded } from 'node:querystring';

/** `localhost:4318` parses as a URL too, with `localhost` as its scheme. */
export function isHttpUrl(text: string): boolean {
  return /^https?:\/\//i.test(text) && URL.canParse(text);
}

/** The user and the password of an address. A percent sign that begins no escape is taken as it was typed. */
export function loginIn({ username, password }: URL): { username: string; password: string } {
  return { username: percentDecoded(username), password: percentDecoded(password) };
}

export function basicAuthorization(user: string, password: string): string {
  return `Basic ${Buffer.from(`${user}:${password}`).toString('base64')}`;
}
