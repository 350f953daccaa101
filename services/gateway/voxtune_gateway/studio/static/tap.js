// Runs in the audio thread, and passes the microphone's samples on.

/* global AudioWorkletProcessor, registerProcessor */
// @ts-nocheck -- TypeScript has no types for this scope.
registerProcessor(
  "tap",
  class extends AudioWorkletProcessor {
    process([[samples]]) {
      if (samples) this.port.postMessage(samples);
      return true;
    }
  },
);
