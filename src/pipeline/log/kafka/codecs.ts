import { decompress as decompressZstd } from 'fzstd';
import { decompressFrame } from 'lz4-napi';
import { uncompress } from 'snappy';
import { asBuffer } from '../../../core/bytes.js';

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java and Sarama frame snappy blocks the xerial way; franz-go and librdkafka send one bare block. */
async function snappy(bytes: Buffer): Promise<Buffer> {
  if (!bytes.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return (await uncompress(bytes)) as Buffer;
  const blocks: Buffer[] = [];
  for (let at = XERIAL_HEADER_BYTES; at < bytes.length; ) {
    const end = at + 4 + bytes.readUInt32BE(at);
    blocks.push((await uncompress(bytes.subarray(at + 4, end))) as Buffer);
    at = end;
  }
  return Buffer.concat(blocks);
}

async function zstd(bytes: Buffer): Promise<Buffer> {
  return asBuffer(decompressZstd(bytes));
}

/** What kafkajs lacks, by Kafka's number for each compression. It has gzip. */
export const decompressors: Record<number, (bytes: Buffer) => Promise<Buffer>> = {
  2: snappy,
  3: decompressFrame,
  4: zstd,
};
