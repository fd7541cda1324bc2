import type { Socket } from 'node:net';

/** Sockets past `max-clients` that may stay for a moment, because one of them may bring a cancel request. */
const STANDING_ROOM = 1000;

/** Counts open sockets against a limit. */
export class Seats {
  private readonly seated = new Set<Socket>();
  private readonly standing = new Set<Socket>();
  /** One function for all sockets, since an idle client should cost no closure. */
  private readonly leave: (this: Socket) => void;

  constructor(private readonly limit: () => number) {
    const { seated, standing } = this;
    this.leave = function (this: Socket): void {
      seated.delete(this);
      standing.delete(this);
    };
  }

  /** False when there is not even standing room. */
  enter(socket: Socket): boolean {
    socket.on('close', this.leave);
    if (this.seat(socket)) return true;
    if (this.standing.size >= STANDING_ROOM) return false;
    this.standing.add(socket);
    return true;
  }

  /** Whether the socket has a seat, or can have one now. */
  seat(socket: Socket): boolean {
    if (!socket.destroyed && this.seated.size < this.limit()) {
      this.standing.delete(socket);
      this.seated.add(socket);
    }
    return this.seated.has(socket);
  }
}
