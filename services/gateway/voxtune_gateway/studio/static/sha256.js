// SHA-256, piece by piece. The browser's own takes a file only whole, and only on a page with TLS.

const PRIMES = Array.from({ length: 310 }, (_, n) => n + 2).filter((n) => {
  for (let divisor = 2; divisor * divisor <= n; divisor++) if (n % divisor === 0) return false;
  return true;
});
const fraction = (/** @type {number} */ root) => Math.floor((root % 1) * 2 ** 32);
const ROUNDS = Int32Array.from(PRIMES, (prime) => fraction(Math.cbrt(prime)));
const START = Int32Array.from(PRIMES.slice(0, 8), (prime) => fraction(Math.sqrt(prime)));
const BLOCK_BYTES = 64;
const PIECE_BYTES = 2 ** 21;

const turned = (/** @type {number} */ word, /** @type {number} */ by) => (word >>> by) | (word << (32 - by));

/** @param {Int32Array} state @param {DataView} blocks */
function absorb(state, blocks) {
  const w = new Int32Array(64);
  for (let at = 0; at + BLOCK_BYTES <= blocks.byteLength; at += BLOCK_BYTES) {
    for (let i = 0; i < 16; i++) w[i] = blocks.getInt32(at + 4 * i);
    for (let i = 16; i < 64; i++) {
      const x = w[i - 15],
        y = w[i - 2];
      w[i] =
        w[i - 16] +
        (turned(x, 7) ^ turned(x, 18) ^ (x >>> 3)) +
        w[i - 7] +
        (turned(y, 17) ^ turned(y, 19) ^ (y >>> 10));
    }
    let a = state[0],
      b = state[1],
      c = state[2],
      d = state[3],
      e = state[4],
      f = state[5],
      g = state[6],
      h = state[7];
    for (let i = 0; i < 64; i++) {
      const first = (h + (turned(e, 6) ^ turned(e, 11) ^ turned(e, 25)) + ((e & f) ^ (~e & g)) + ROUNDS[i] + w[i]) | 0;
      const second = ((turned(a, 2) ^ turned(a, 13) ^ turned(a, 22)) + ((a & b) ^ (a & c) ^ (b & c))) | 0;
      h = g;
      g = f;
      f = e;
      e = (d + first) | 0;
      d = c;
      c = b;
      b = a;
      a = (first + second) | 0;
    }
    state[0] += a;
    state[1] += b;
    state[2] += c;
    state[3] += d;
    state[4] += e;
    state[5] += f;
    state[6] += g;
    state[7] += h;
  }
}

/** @param {Blob} file @param {(bytes: number) => void} onRead */
export async function sha256(file, onRead) {
  const state = START.slice();
  let piece = new ArrayBuffer(0);
  for (let at = 0; at <= file.size; at += PIECE_BYTES) {
    piece = await file.slice(at, at + PIECE_BYTES).arrayBuffer();
    absorb(state, new DataView(piece));
    onRead(piece.byteLength);
  }
  const rest = new Uint8Array(piece, piece.byteLength - (piece.byteLength % BLOCK_BYTES));
  const last = new Uint8Array(rest.length < BLOCK_BYTES - 8 ? BLOCK_BYTES : 2 * BLOCK_BYTES);
  last.set([...rest, 0x80]);
  const view = new DataView(last.buffer);
  view.setBigUint64(last.length - 8, BigInt(file.size) * 8n);
  absorb(state, view);
  return Array.from(state, (word) => (word >>> 0).toString(16).padStart(8, "0")).join("");
}
