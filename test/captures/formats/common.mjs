// What the wire formats share.
import { usageOf } from '../scenarios.mjs';

export const callId = (turn, index) => `call_${turn}_${index}`;

/** Stands for the opaque values that providers ask to have sent back. */
export const SEALED = btoa('sealed');

/** `reasoning` is a part of `output`, and `written`, like `cached`, a part of `input`. */
export function countsOf({ thought, written = 0 }, turn) {
  return { ...usageOf(turn), written, reasoning: thought ? 5 + turn * 2 : 0 };
}

/** Where the answer quotes the page that a search found. */
export function quoted(text, { quote }) {
  const start = text.indexOf(quote);
  return [start, start + quote.length];
}
