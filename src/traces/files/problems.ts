/** The content is something other than telemetry. Its message completes "FILE is not telemetry: ". */
export class NotTelemetry extends Error {}

/** Something is wrong at one place in a file. */
export class Broken extends Error {
  constructor(
    /** Such as "line 7". */
    readonly place: string,
    message: string,
  ) {
    super(message);
  }
}
