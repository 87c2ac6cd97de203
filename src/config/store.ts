import { z } from 'zod';
import { isHttpUrl } from '../core/http-url.js';

const URL_ADVICE = 'expected the address of its HTTP interface, such as http://localhost:8123';

const clickhouse = z
  .strictObject({
    url: z.string(URL_ADVICE).trim().refine(isHttpUrl, URL_ADVICE).describe('The HTTP interface.'),
    database: z
      .string()
      .regex(/^[\w-]{1,100}$/, 'expected letters, digits, dashes and underscores')
      .default('aaa')
      .describe('It is created if it is missing.'),
    username: z.string().min(1).optional().describe('Default: the one in the address, or "default".'),
    password: z.coerce.string().optional(),
    caFile: z.string().min(1).optional().describe('Certificates to trust, for an https address.'),
  })
  .refine(({ url }) => !URL.canParse(url) || new URL(url).search === '', {
    path: ['url'],
    message: 'expected no "?" in it. Give "database", "username" and "password" as keys of their own',
  });

/** The `store` section of aaa.yaml. Without `clickhouse`, runs are kept in the data folder. */
export const storeSection = z.strictObject({ clickhouse: clickhouse.optional() });

export type StoreSettings = z.input<typeof storeSection>;
export type ClickHouseOptions = z.output<typeof clickhouse>;
