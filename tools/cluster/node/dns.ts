import { createSocket } from "node:dgram";
import { once } from "node:events";
import { host } from "../rig.js";

const headerLength = 12;
const addressRecord = 1;

/** Answers IPv4 queries (RFC 1035). A hosts file does not work, because Go programs cache it for seconds. */
export async function serveDns(addressOf: (labels: string[]) => string | undefined): Promise<void> {
  const socket = createSocket("udp4", (query, sender) => {
    const labels: string[] = [];
    let offset = headerLength;
    for (let length = query[offset++]; length; length = query[offset++]) {
      labels.push(query.toString("ascii", offset, offset + length).toLowerCase());
      offset += length;
    }
    const address = addressOf(labels);
    const answered = address !== undefined && query.readUInt16BE(offset) === addressRecord;
    const outcome = address === undefined ? 3 : 0; // 3 is "no such name".
    const header = [...query.subarray(0, 2), 0x85, 0x80 | outcome, 0, 1, 0, Number(answered), 0, 0, 0, 0];
    const question = query.subarray(headerLength, offset + 4);
    // A pointer to the question's name, the type, the class, no time to live, and four bytes of address.
    const record = [0xc0, headerLength, 0, addressRecord, 0, 1, 0, 0, 0, 0, 0, 4];
    const answer = answered ? [...record, ...address.split(".").map(Number)] : [];
    socket.send(Buffer.from([...header, ...question, ...answer]), sender.port, sender.address);
  });
  await once(socket.bind(53, host), "listening");
}
