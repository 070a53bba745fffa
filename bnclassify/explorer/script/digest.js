// SHA-256 (FIPS 180-4). The browser's own is asynchronous, and absent from a page that is served without TLS.

const PRIMES = [...Array(312).keys()].filter(
  (n) => n > 1 && [2, 3, 5, 7, 11, 13, 17].every((p) => p === n || n % p),
);
const fractionBits = (root) => ((root % 1) * 2 ** 32) | 0;
const ROUND_CONSTANTS = PRIMES.map((prime) => fractionBits(Math.cbrt(prime)));
const rotated = (word, by) => (word >>> by) | (word << (32 - by));

/** The digest of a text's UTF-8, in hexadecimal. */
function sha256(text) {
  const message = new TextEncoder().encode(text);
  const bytes = new Uint8Array(64 * Math.ceil((message.length + 9) / 64));
  const view = new DataView(bytes.buffer);
  bytes.set([...message, 0x80]);
  view.setUint32(bytes.length - 4, 8 * message.length);
  let hash = PRIMES.slice(0, 8).map((prime) => fractionBits(Math.sqrt(prime)));
  for (let block = 0; block < bytes.length; block += 64) {
    const schedule = Int32Array.from({ length: 64 }, (_, at) =>
      at < 16 ? view.getInt32(block + 4 * at) : 0,
    );
    for (let at = 16; at < 64; at++) {
      const [far, near] = [schedule[at - 15], schedule[at - 2]];
      schedule[at] = schedule[at - 16] + schedule[at - 7];
      schedule[at] += rotated(far, 7) ^ rotated(far, 18) ^ (far >>> 3);
      schedule[at] += rotated(near, 17) ^ rotated(near, 19) ^ (near >>> 10);
    }
    const mixed = schedule.reduce(([a, b, c, d, e, f, g, h], word, at) => {
      const choice = (e & f) ^ (~e & g);
      const first =
        h + (rotated(e, 6) ^ rotated(e, 11) ^ rotated(e, 25)) + choice + ROUND_CONSTANTS[at] + word;
      const second = (rotated(a, 2) ^ rotated(a, 13) ^ rotated(a, 22)) + ((a & b) ^ (a & c) ^ (b & c));
      return [(first + second) | 0, a, b, c, (d + first) | 0, e, f, g];
    }, hash);
    hash = hash.map((word, at) => (word + mixed[at]) | 0);
  }
  return hash.map((word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
}

/** As much of the digest as rare_states.py keeps. */
export const shortDigest = (text) => sha256(text).slice(0, 16);
