/** Where prompts and answers are exported. */
export interface Capture {
  readonly spans: boolean;
  readonly events: boolean;
}

const NOWHERE: Capture = { spans: false, events: false };
const ON_SPANS: Capture = { spans: true, events: false };

const MODES = new Map<string, Capture>([
  ['NO_CONTENT', NOWHERE],
  ['SPAN_ONLY', ON_SPANS],
  ['EVENT_ONLY', { spans: false, events: true }],
  ['SPAN_AND_EVENT', { spans: true, events: true }],
  // Older instrumentations read the variable as a boolean.
  ['FALSE', NOWHERE],
  ['TRUE', ON_SPANS],
]);

let processDefault: boolean | undefined;

/** Sets `captureContent` for engines that were given none. */
export function setDefaultCapture(captureContent: boolean | undefined): void {
  processDefault = captureContent;
}

/** A "no" from the option or from the variable wins. Otherwise the variable says where content goes. */
export function captureFor(captureContent: boolean | undefined = processDefault): Capture {
  if (captureContent === false) return NOWHERE;
  const mode = process.env.OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT?.trim().toUpperCase();
  return (mode ? MODES.get(mode) : undefined) ?? (captureContent === true ? ON_SPANS : NOWHERE);
}
