// autoevals takes a scorer's `client`, else the global one that its init() sets, else Braintrust's gateway. Some
// scorers do not hand their client on to those they call, so the global one has to be ours while a metric runs.
import { AsyncLocalStorage } from 'node:async_hooks';

const GLOBAL_CLIENT = '__client';

const clients = new AsyncLocalStorage<object>();
const current = (): unknown => clients.getStore() ?? applicationClient();
let applicationClient = (): unknown => undefined;

function takeOver(): void {
  const before = Object.getOwnPropertyDescriptor(globalThis, GLOBAL_CLIENT);
  if (before?.get === current) return;
  let value: unknown = before?.value;
  applicationClient = () => value;
  const set = (client: unknown): void => {
    value = client;
  };
  Object.defineProperty(globalThis, GLOBAL_CLIENT, { get: current, set, configurable: true });
}

/** What the application gave to init(), if anything. */
export function globalClient(): unknown {
  takeOver();
  return applicationClient();
}

/** The application's own use of autoevals is left as it was. */
export function withFallback<T>(client: object, work: () => T): T {
  takeOver();
  return clients.run(client, work);
}
