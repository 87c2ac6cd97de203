// A table as it is created and written. Rows go as RowBinary, which needs no escapes and takes any text.
import type { Connection } from './connection.js';

class Bytes {
  #buffer = Buffer.allocUnsafe(1 << 16);
  #at = 0;

  get written(): Buffer {
    return this.#buffer.subarray(0, this.#at);
  }

  byte(value: number): void {
    this.#reserve(1)[this.#at++] = value;
  }

  uint32(value: number): void {
    this.#at = this.#reserve(4).writeUInt32LE(value >>> 0, this.#at);
  }

  uint64(value: bigint): void {
    this.#at = this.#reserve(8).writeBigUInt64LE(value, this.#at);
  }

  float(value: number): void {
    this.#at = this.#reserve(8).writeDoubleLE(value, this.#at);
  }

  length(value: number): void {
    let rest = value;
    for (; rest > 127; rest >>>= 7) this.byte((rest & 127) | 128);
    this.byte(rest);
  }

  text(given: string | Buffer | null): void {
    const value = given ?? '';

    if (typeof value === 'string' && value.length < 40 && this.#ascii(value)) return;
    const size = Buffer.byteLength(value);
    this.length(size);
    const buffer = this.#reserve(size);
    this.#at += typeof value === 'string' ? buffer.write(value, this.#at) : value.copy(buffer, this.#at);
  }

  /** For short text this is several times quicker than Node's encoder. False if it is not ASCII. */
  #ascii(value: string): boolean {
    const buffer = this.#reserve(value.length + 1);
    for (let index = 0; index < value.length; index++) {
      const code = value.charCodeAt(index);
      if (code > 127) return false;
      buffer[this.#at + 1 + index] = code;
    }
    buffer[this.#at] = value.length;
    this.#at += value.length + 1;
    return true;
  }

  #reserve(size: number): Buffer {
    if (this.#at + size <= this.#buffer.length) return this.#buffer;
    const larger = Buffer.allocUnsafe(2 * (this.#at + size));
    this.#buffer.copy(larger, 0, 0, this.#at);
    this.#buffer = larger;
    return larger;
  }
}

export interface Type<Value> {
  sql: string;
  write(bytes: Bytes, value: Value): void;
}

/** Null is written as the empty text. */
export const TEXT: Type<string | Buffer | null> = { sql: 'String', write: (bytes, value) => bytes.text(value) };
export const NAME: Type<string | null> = { ...TEXT, sql: 'LowCardinality(String)' };
export const BYTE: Type<number | boolean> = { sql: 'UInt8', write: (bytes, value) => bytes.byte(+value) };
export const COUNT: Type<number> = { sql: 'UInt32', write: (bytes, value) => bytes.uint32(value) };
export const LONG: Type<bigint> = { sql: 'UInt64', write: (bytes, value) => bytes.uint64(value) };
export const FLOAT: Type<number> = { sql: 'Float64', write: (bytes, value) => bytes.float(value) };

export function nullable<Value>(type: Type<Value>): Type<Value | null> {
  return {
    sql: `Nullable(${type.sql})`,
    write(bytes, value) {
      bytes.byte(value === null ? 1 : 0);
      if (value !== null) type.write(bytes, value);
    },
  };
}

/** An array of one field of each item. */
export function arrayOf<Item, Value>(type: Type<Value>, fieldOf: (item: Item) => Value): Type<readonly Item[]> {
  return {
    sql: `Array(${type.sql})`,
    write(bytes, items) {
      bytes.length(items.length);
      for (const item of items) type.write(bytes, fieldOf(item));
    },
  };
}

export const PAIRS: Type<readonly (readonly [string, string])[]> = {
  sql: 'Map(LowCardinality(String), String)',
  write(bytes, pairs) {
    bytes.length(pairs.length);
    for (const pair of pairs) for (const text of pair) bytes.text(text);
  },
};

export interface Column<Row> {
  name: string;
  sql: string;
  write(bytes: Bytes, row: Row): void;
}

export function column<Row, Value>(name: string, type: Type<Value>, fieldOf: (row: Row) => Value): Column<Row> {
  return { name, sql: type.sql, write: (bytes, row) => type.write(bytes, fieldOf(row)) };
}

export interface Table<Row> {
  name: string;
  columns: Column<Row>[];
  /** Of the rows that share a key, merges keep the one in which this column is highest. */
  version: string;
  key: string;
  partition?: string;
  /** Rows to a mark of the index. */
  granularity: number;
}

export async function insert<Row>(connection: Connection, table: Table<Row>, rows: readonly Row[]): Promise<void> {
  if (rows.length === 0) return;
  const bytes = new Bytes();
  for (const row of rows) for (const each of table.columns) each.write(bytes, row);
  const names = table.columns.map(({ name }) => name);
  await connection.insert(table.name, names, bytes.written);
}
