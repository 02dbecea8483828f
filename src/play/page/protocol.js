// The messages between the page and takt80. `view.rs` is the other side.

/**
 * @typedef {"look" | "restart" | "save" | {run: number} | {seek: number}} Action
 * @typedef {{wantsSound: boolean, wantsReport: boolean, wantsBeam: boolean}} Wants
 * @typedef {{action: Action, keys: string[], stopsAtFailure: boolean} & Wants} Request
 * @typedef {{place: string, line: number, lines: [number, string][]}} Source
 * @typedef {{frame: number, work: number, budget: number, failed: boolean, shares: [number, number][]}} Lap
 * @typedef {{width: number, height: number, pixelHeight: number}} Picture
 * @typedef {{origin: number, rowClocks: number, line: number, length: number, spans: [number, number | null][]}} Beam
 */

/**
 * @typedef {object} Build
 * @property {number} number
 * @property {boolean} isBuilding
 * @property {string | null} errors
 * @property {"byLap" | "byFrame" | null} replayed How the input was fitted to it. Null for the first.
 * @property {boolean} isJudging Its replay has not been judged to the end.
 * @property {number} replaySeconds
 */

/**
 * @typedef {object} Contract
 * @property {string} text
 * @property {string | null} subject The label or the instruction that it is on.
 * @property {string} place
 * @property {"measured" | "unknown" | "failed"} status
 * @property {string} summary
 * @property {string[]} notes
 * @property {number | null} frame The frame of its worst failure.
 * @property {Source | null} source
 * @property {{text: string, source: Source | null}[]} culprits
 */

/**
 * @typedef {object} Report
 * @property {string} name
 * @property {string} target
 * @property {string} unit
 * @property {number} unitSize In T-states.
 * @property {{name: string, place: string | null}[]} routines
 * @property {number | null} stall For how long the picture holds the CPU in each frame.
 * @property {Lap[]} laps
 * @property {Contract[]} contracts
 * @property {string[]} remarks
 * @property {{message: string, source: Source | null} | null} ending
 */

/**
 * @typedef {object} State
 * @property {number} frame How many frames have ended.
 * @property {number} end The frame before which the input is known.
 * @property {number} frameSeconds
 * @property {boolean} isReplaying
 * @property {boolean} hasStopped A contract has just broken, or the program runs no further.
 * @property {Build} build
 * @property {string[] | null} keys The machine's keys, once for each build.
 * @property {Report | null} report
 * @property {Beam | null} beam
 * @property {{message?: string, script?: string} | null} saved
 * @property {number} samples
 * @property {Picture | null} picture Null if it has not changed.
 */

/** @typedef {{state: State, samples: Int16Array, pixels: Uint8Array}} Answer */

/** Gives a function that sends one request and waits for its answer. Both fail once the socket has closed. */
export async function connect() {
  // A proxy may show the page under a path, or with TLS.
  const socket = new WebSocket(new URL(`socket${location.search}`, location.href).href.replace(/^http/, "ws"));
  socket.binaryType = "arraybuffer";
  /** @returns {Promise<ArrayBuffer>} */
  const next = () =>
    new Promise((resolve, reject) => {
      socket.onopen = () => resolve(new ArrayBuffer(0));
      socket.onmessage = (event) => resolve(event.data);
      socket.onclose = () => reject(new Disconnected());
    });
  await next();
  return async (/** @type {Request} */ request) => {
    if (socket.readyState !== WebSocket.OPEN) throw new Disconnected();
    socket.send(JSON.stringify(request));
    return decode(await next());
  };
}

export class Disconnected extends Error {}

/**
 * @param {ArrayBuffer} bytes
 * @returns {Answer}
 */
function decode(bytes) {
  const textEnd = 4 + new DataView(bytes).getUint32(0, true);
  /** @type {State} */
  const state = JSON.parse(new TextDecoder().decode(bytes.slice(4, textEnd)));
  const samples = new Int16Array(bytes, textEnd, state.samples);
  return { state, samples, pixels: new Uint8Array(bytes, textEnd + samples.byteLength) };
}
