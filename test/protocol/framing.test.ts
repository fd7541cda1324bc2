import fc from 'fast-check';
import { expect, test } from 'vitest';
import { GatewayError } from '../../src/errors.js';
import { Backend } from '../../src/postgres/protocol/codes.js';
import { MessageFramer } from '../../src/postgres/protocol/framer.js';
import * as frontend from '../../src/postgres/protocol/frontend.js';
import { MessageWriter } from '../../src/postgres/protocol/writer.js';
import { ReplyFramer } from '../../src/postgres/server/reply-framer.js';

const RUNS = { seed: 20_261_225, numRuns: 500 };
const ROW_TYPES: number[] = [Backend.DataRow, Backend.CopyData];

const bytes = (maxLength: number) => fc.uint8Array({ maxLength, size: 'max' }).map((array) => Buffer.from(array));
const message = fc
  .tuple(fc.constantFrom(...ROW_TYPES, Backend.CommandComplete, Backend.ReadyForQuery), fc.oneof(bytes(4), bytes(200)))
  .map(([type, body]) => new MessageWriter().begin(type).bytes(body).end().take());
const sizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 6 }), fc.integer({ min: 1, max: 500 })), { minLength: 1 });

function* chunksOf(messages: Buffer[], chunkSizes: number[]) {
  const stream = Buffer.concat(messages);
  for (let at = 0, index = 0; at < stream.length; index++) {
    const end = at + chunkSizes[index % chunkSizes.length];
    yield stream.subarray(at, end);
    at = end;
  }
}

test("a client's messages come out whole, wherever the stream is cut", () => {
  const property = fc.property(fc.array(message), sizes, (messages, chunkSizes) => {
    const framer = new MessageFramer(() => 1000);
    const seen = [];
    for (const chunk of chunksOf(messages, chunkSizes)) {
      framer.push(chunk);
      for (let next = framer.next(); next; next = framer.next()) seen.push(next);
    }
    expect(seen).toEqual(messages);
    expect(framer.buffered).toBe(0);
  });
  fc.assert(property, RUNS);
});

test("a server's rows pass in order and are counted once, and its other messages come whole", () => {
  const property = fc.property(fc.array(message), sizes, (messages, chunkSizes) => {
    const passed: Buffer[] = [];
    const others: Buffer[] = [];
    let rows = 0;
    const framer = new ReplyFramer({
      onRows(chunk, from, to, count) {
        passed.push(chunk.subarray(from, to));
        rows += count;
      },
      onMessage(_type, chunk, from, to) {
        passed.push(chunk.subarray(from, to));
        others.push(chunk.subarray(from, to));
      },
    });
    for (const chunk of chunksOf(messages, chunkSizes)) framer.feed(chunk);
    expect(Buffer.concat(passed).equals(Buffer.concat(messages))).toBe(true);
    expect(others).toEqual(messages.filter(([type]) => !ROW_TYPES.includes(type)));
    expect(rows).toBe(messages.length - others.length);
    expect(framer.isInsideRow).toBe(false);
  });
  fc.assert(property, RUNS);
});

test('what is written is read back, also after the writer has grown', () => {
  const name = fc.stringMatching(/^[ -~]{0,70}$/);
  const property = fc.property(fc.array(fc.tuple(name, name, fc.array(bytes(4000))), { maxLength: 5 }), (binds) => {
    const writer = new MessageWriter();
    const written = binds.map(([portal, statement, values]) => {
      frontend.writeBind(writer, portal, statement, values);
      return writer.take();
    });
    const read = written.map(frontend.decodeBind).map(({ portal, statement, values }) => [portal, statement, values]);
    expect(JSON.stringify(read)).toBe(JSON.stringify(binds));
  });
  fc.assert(property, { ...RUNS, numRuns: 50 });
});

test('a damaged message is a protocol violation and no other kind of error', () => {
  const { decodeBind, decodeExecute, decodeParse, decodeQuery, decodeReference } = frontend;
  const body = fc.array(fc.oneof(fc.constantFrom(0, 0, 1, 255, 0x53), fc.nat(255)), { maxLength: 24, size: 'max' });
  const codes = new Set();
  for (const values of fc.sample(body, { ...RUNS, numRuns: 2000 })) {
    for (const decode of [decodeBind, decodeExecute, decodeParse, decodeQuery, decodeReference]) {
      try {
        decode(Buffer.from([0, 0, 0, 0, 0, ...values]));
      } catch (error) {
        codes.add(error instanceof GatewayError ? error.sqlState : error);
      }
    }
  }
  expect([...codes]).toEqual(['08P01']);
});
