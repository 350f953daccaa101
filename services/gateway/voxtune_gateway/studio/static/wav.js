/** A WAV file of 16-bit samples. @param {Blob} pcm @param {number} rate */
export function wav(pcm, rate, channels = 1) {
  const format = new Uint32Array([16, 1 | (channels << 16), rate, 2 * channels * rate, (2 * channels) | (16 << 16)]);
  const length = (/** @type {number} */ bytes) => new Uint32Array([Math.min(bytes, 2 ** 32 - 1)]);
  return new Blob(["RIFF", length(36 + pcm.size), "WAVEfmt ", format, "data", length(pcm.size), pcm], {
    type: "audio/wav",
  });
}
