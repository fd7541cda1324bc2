import { GatewayError } from '../../errors.js';
import { Exchange as ByteExchange } from '../../wire/exchange.js';
import { HEADER_BYTES } from '../protocol/codes.js';

/** Turn-by-turn reading of PostgreSQL's messages. */
export class Exchange extends ByteExchange {
  messagesRead = 0;

  /** A typed message with its header. */
  async message(limit: number): Promise<Buffer> {
    const length = (await this.peek(HEADER_BYTES)).readInt32BE(1);
    if (length < 4 || length > limit) {
      throw new GatewayError(
        'protocol-violation',
        `invalid message length ${length}: the limit here is ${limit} bytes`,
      );
    }
    this.messagesRead++;
    return this.take(length + 1);
  }
}
