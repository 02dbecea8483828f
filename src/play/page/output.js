// The game's picture and sound.

/** @import {Beam, Picture} from "./protocol.js" */

const SAMPLE_RATE = 44100;
/** How far the sound is kept ahead of the speaker, in seconds. */
const LEAD = 0.05;

/** @param {HTMLCanvasElement} canvas */
export function pen(canvas) {
  return /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
}

export class Screen {
  #canvas;
  #overlay;
  #image = new ImageData(1, 1);
  #pixelHeight = 1;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {HTMLCanvasElement} overlay
   */
  constructor(canvas, overlay) {
    this.#canvas = canvas;
    this.#overlay = overlay;
    addEventListener("resize", () => this.#fit());
  }

  /**
   * @param {Picture} picture
   * @param {Uint8Array} pixels
   */
  draw({ width, height, pixelHeight }, pixels) {
    if (this.#image.width !== width || this.#image.height !== height) {
      this.#image = new ImageData(width, height);
      this.#image.data.fill(255);
      this.#pixelHeight = pixelHeight;
      for (const canvas of [this.#canvas, this.#overlay]) Object.assign(canvas, { width, height });
      this.#fit();
    }
    const data = this.#image.data;
    for (let from = 0, to = 0; from < pixels.length; from += 3, to += 4) {
      data[to] = pixels[from];
      data[to + 1] = pixels[from + 1];
      data[to + 2] = pixels[from + 2];
    }
    pen(this.#canvas).putImageData(this.#image, 0, 0);
  }

  /**
   * Tints each place with the colour of the routine that ran as the beam passed it.
   * @param {Beam | null} beam
   * @param {(routine: number) => string} colour
   */
  drawBeam(beam, colour) {
    this.#overlay.hidden = !beam;
    if (!beam) return;
    const context = pen(this.#overlay);
    const { width, height } = this.#overlay;
    const scale = width / beam.rowClocks;
    context.clearRect(0, 0, width, height);
    context.globalAlpha = 0.6;
    for (const [index, [start, routine]] of beam.spans.entries()) {
      if (routine === null) continue;
      context.fillStyle = colour(routine);
      const end = (beam.spans[index + 1]?.[0] ?? beam.length) - beam.origin;
      for (let t = Math.max(start - beam.origin, 0); t < end; t += beam.line - (t % beam.line)) {
        context.fillRect((t % beam.line) * scale, Math.floor(t / beam.line), (end - t) * scale, 1);
      }
    }
  }

  /** Pixels keep one size where that loses little room. */
  #fit() {
    const monitor = this.#canvas.parentElement;
    const stage = monitor?.parentElement;
    if (!monitor || !stage) return;
    const width = this.#image.width / this.#pixelHeight;
    const height = this.#image.height;
    const most = Math.min(stage.clientWidth / width, stage.clientHeight / height) * devicePixelRatio;
    const scale = (Math.floor(most) > 0.85 * most ? Math.floor(most) : most) / devicePixelRatio;
    monitor.style.width = `${width * scale}px`;
    monitor.style.height = `${height * scale}px`;
  }
}

export class Speaker {
  #context = new AudioContext({ sampleRate: SAMPLE_RATE, latencyHint: "interactive" });
  /** When the samples that have been given run out. */
  #end = 0;

  constructor() {
    // A browser makes no sound until the page has been touched.
    for (const event of ["keydown", "pointerdown"]) addEventListener(event, () => this.#context.resume());
  }

  get isBlocked() {
    return this.#context.state !== "running";
  }

  /**
   * Gives the seconds by which the game is ahead of the sound card's clock.
   * @param {Int16Array} samples Left and right in turn.
   */
  play(samples) {
    if (this.isBlocked || samples.length === 0) return 0;
    const context = this.#context;
    const buffer = context.createBuffer(2, samples.length / 2, SAMPLE_RATE);
    for (const side of [0, 1]) {
      const channel = buffer.getChannelData(side);
      for (let index = 0; index < channel.length; index++) channel[index] = samples[2 * index + side] / 32768;
    }
    if (this.#end < context.currentTime) this.#end = Math.round((context.currentTime + LEAD) * SAMPLE_RATE) / SAMPLE_RATE;
    const ahead = this.#end - context.currentTime - LEAD;
    if (ahead < 3 * LEAD) {
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(context.destination);
      source.start(this.#end);
      this.#end += buffer.duration;
    }
    return ahead;
  }
}
