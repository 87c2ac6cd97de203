// Serves ClickHouse's engine behind the part of its HTTP interface that clients use.
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { fileURLToPath } from 'node:url';
import { brotliDecompressSync, gunzipSync, gzipSync, inflateSync } from 'node:zlib';

const DECODERS = { gzip: gunzipSync, deflate: inflateSync, br: brotliDecompressSync };
/** These steer the HTTP interface. Any other name in the address is a setting or a parameter. */
const OF_HTTP = /^(query|query_id|database|default_format|user|password|quota_key|session_\w+|wait_end_of_query)$/;
/** The default of a server's `http_max_field_value_size`. */
const MOST_FIELD_BYTES = 128 * 1024;
const MOST_IDLE_SESSIONS = 16;
const INSERT = /^(\s*INSERT\s+INTO\s+(?:(?!\bSELECT\b)[\s\S])*?)\s+FORMAT\s+(\w+)[ \t]*\r?\n?/i;

const literal = (text) => `'${text.replace(/[\\']/g, '\\$&')}'`;
const identifier = (text) => `\`${text.replace(/[\\`]/g, '\\$&')}\``;
const refusal = (status, code, type, text) =>
  Object.assign(new Error(`Code: ${code}. DB::Exception: ${text} (${type})`), { status });

/** The names and values of the address and of a form, and what is left of the body. */
async function contentOf(request, url) {
  const fields = new Map(url.searchParams);
  const sent = await buffer(request);
  let body = DECODERS[request.headers['content-encoding']]?.(sent) ?? sent;
  const boundary = /^multipart\/form-data;.*boundary="?([^";]+)/.exec(request.headers['content-type'] ?? '')?.[1];
  if (boundary) {
    for (const part of `\r\n${body}`.split(`\r\n--${boundary}`).slice(1, -1)) {
      fields.set(/name="([^"]*)"/.exec(part)[1], part.slice(part.indexOf('\r\n\r\n') + 4));
    }
    body = Buffer.alloc(0);
  }
  if ([...fields.values()].some((value) => Buffer.byteLength(value) > MOST_FIELD_BYTES))
    throw refusal(400, 36, 'BAD_ARGUMENTS', 'HTML Form Exception: Field value too long.');
  return { fields, body };
}

function passwordOf({ headers }, fields) {
  const basic = Buffer.from(headers.authorization?.slice('Basic '.length) ?? '', 'base64').toString();
  return headers['x-clickhouse-key'] ?? fields.get('password') ?? basic.slice(basic.indexOf(':') + 1);
}

/** Keeps its data under `folder`. */
export async function serveEngine({ engine, folder, port, isCompressed = true, password = '' }) {
  // Each request in flight takes a thread of Node's pool.
  process.env.UV_THREADPOOL_SIZE ??= '32';
  const { Session } = createRequire(join(engine, 'index.js'))('chdb');
  const config = join(folder, 'config.xml');
  const plain = '<compression><case><method>none</method></case></compression>';
  writeFileSync(config, `<clickhouse>${isCompressed ? '' : plain}</clickhouse>`);
  const connect = () => new Session(join(folder, 'data'), { connectionArgs: [`--config-file=${config}`] });
  /** A session keeps its settings, so it only serves requests that have the same. The first keeps the engine open. */
  const idle = [];
  const first = connect();

  async function execute(sql, format, fields, database) {
    const [parameters, settings] = [[], []];
    for (const [name, value] of fields) {
      if (OF_HTTP.test(name)) continue;
      (name.startsWith('param_') ? parameters : settings).push(`${identifier(name)} = ${literal(value)}`);
    }
    const setUp = `USE ${identifier(database)}${settings.length > 0 ? `; SET ${settings}` : ''}`;
    const at = idle.findLastIndex((each) => each.setUp === setUp);
    const session = at < 0 ? connect() : idle.splice(at, 1)[0].session;
    try {
      if (at < 0) await session.queryAsync(setUp);
      if (parameters.length > 0) await session.queryAsync(`SET ${parameters}`);
      const answer = (await session.queryAsync(sql, { format })).bytes();
      if (idle.push({ setUp, session }) > MOST_IDLE_SESSIONS) idle.shift().session.close();
      return answer;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  async function answerOf(request) {
    const url = new URL(request.url, 'http://localhost');
    if (url.pathname === '/ping' || (request.method !== 'POST' && request.url === '/')) return 'Ok.\n';
    if (url.pathname !== '/') throw Object.assign(new Error(`There is no handle ${url.pathname}`), { status: 404 });
    const { fields, body } = await contentOf(request, url);
    if (password && passwordOf(request, fields) !== password)
      throw refusal(403, 516, 'AUTHENTICATION_FAILED', 'Authentication failed: the password is incorrect.');
    const format = request.headers['x-clickhouse-format'] ?? fields.get('default_format') ?? 'TabSeparated';
    const database = fields.get('database') ?? request.headers['x-clickhouse-database'] ?? 'default';
    const whole = fields.has('query') ? Buffer.concat([Buffer.from(`${fields.get('query')}\n`), body]) : body;
    const [head, into, dataFormat] = INSERT.exec(whole.toString('utf8', 0, 16_384)) ?? [];
    if (!head) return execute(whole.toString(), format, fields, database);
    // The library takes no binary rows but from a file.
    const file = join(folder, randomUUID());
    writeFileSync(file, whole.subarray(Buffer.byteLength(head)));
    const sql = `${into} FROM INFILE ${literal(file)} FORMAT ${dataFormat}`;
    return execute(sql, format, fields, database).finally(() => rmSync(file));
  }

  const server = createServer(async (request, response) => {
    try {
      const answer = await answerOf(request);
      const isZipped = /enable_http_compression=1/.test(request.url) && /gzip/.test(request.headers['accept-encoding']);
      response.writeHead(200, isZipped ? { 'content-encoding': 'gzip' } : {}).end(isZipped ? gzipSync(answer) : answer);
    } catch ({ message, status }) {
      const code = /Code: (\d+)/.exec(message)?.[1] ?? '0';
      const usual = /\(UNKNOWN_\w+\)/.test(message) ? 404 : /\(SYNTAX_ERROR\)/.test(message) ? 400 : 500;
      response.writeHead(status ?? usual, { 'x-clickhouse-exception-code': code }).end(`${message}\n`);
    }
  });
  server.keepAliveTimeout = 30_000;
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const version = first.query('SELECT version()', 'TabSeparated').trim();
  console.log(
    `ClickHouse ${version} is listening on http://127.0.0.1:${port}, with its data in ${join(folder, 'data')}`,
  );
}

if (process.argv[1] === fileURLToPath(import.meta.url)) await serveEngine(JSON.parse(process.argv[2]));
