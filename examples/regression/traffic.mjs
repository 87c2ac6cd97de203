// Stands in for production: runs the agent and sends its telemetry to "aaa serve".
import { Engine, startTelemetry } from 'aaa-eval';
import { agent } from './agent.mjs';

const QUESTIONS = [
  'Where is order 1041?',
  'Where is #1042? Write to ann@example.com.',
  'Has #1043 shipped?',
  'Has #1043 shipped?',
];

const endpoint = process.env.OTEL_EXPORTER_OTLP_ENDPOINT ?? 'http://localhost:4318';
const telemetry = await startTelemetry({ serviceName: 'shop', endpoint, captureContent: true });
const engine = new Engine();
for (const question of QUESTIONS) await engine.run(agent, question);
await telemetry.shutdown();
