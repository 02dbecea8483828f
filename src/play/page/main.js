// Keeps the time: asks takt80 for each frame as it falls due, and shows the answer.

import { Input } from "./input.js";
import { Screen, Speaker } from "./output.js";
import { byId, Panels } from "./panels.js";
import { connect, Disconnected } from "./protocol.js";

/** @import {Action, Answer, Build, State} from "./protocol.js" */

/** In milliseconds: between reports, between looks at a paused game, and the lateness that is not made up for. */
const REPORT_TIME = 80;
const LOOK_TIME = 100;
const MOST_LATENESS = 100;
const TOAST_TIME = 10_000;
const REWIND_FRAMES = 4;
const FORWARD_FRAMES = 8;
/** A browser that is too slow to show each frame asks for up to this many at once, so that the game keeps its speed. */
const MOST_FRAMES_AT_ONCE = 5;
/** How much of its distance from the sound card's clock the game makes up in each frame. */
const PULL = 0.02;

const input = new Input(byId("steering"));
const screen = new Screen(byId("screen"), byId("overlay"));
const speaker = new Speaker();
const panels = new Panels((frame) => pauseAnd({ seek: frame }));
/** @type {HTMLInputElement} */
const position = byId("position");
/** @type {HTMLInputElement} */
const stops = byId("stops");

/** @type {Action[]} What the player has asked for. */
const actions = [];
/** @type {"rewind" | "forward" | undefined} */
let winding;
let frame = 0;
let toastTimer = 0;
/** Ends the present wait. */
let wake = () => {};

const isOn = (/** @type {string} */ id) => byId(id).ariaPressed === "true";

/** @param {string} id */
function toggle(id, on = !isOn(id)) {
  byId(id).ariaPressed = String(on);
  wake();
}

/** @param {Action} action */
function pauseAnd(action) {
  // A drag of the slider asks for more frames than can be shown.
  const isSeek = (/** @type {Action | undefined} */ own) => typeof own === "object" && "seek" in own;
  if (isSeek(action) && isSeek(actions.at(-1))) actions.pop();
  actions.push(action);
  toggle("pause", true);
}

/** @param {typeof winding} way */
function wind(way) {
  winding = way;
  wake();
}

function listen() {
  const stepBack = () => pauseAnd({ seek: Math.max(frame - 1, 0) });
  const stepOn = () => pauseAnd({ run: 1 });
  for (const id of ["pause", "sound", "beam"]) byId(id).onclick = () => toggle(id);
  for (const way of /** @type {const} */ (["rewind", "forward"])) {
    byId(way).onpointerdown = () => wind(way);
    byId(way).onpointerup = byId(way).onpointerleave = () => wind(undefined);
  }
  byId("back").onclick = stepBack;
  byId("step").onclick = stepOn;
  byId("save").onclick = () => actions.push("save");
  byId("restart").onclick = () => {
    actions.push("restart");
    toggle("pause", false);
  };
  position.oninput = () => pauseAnd({ seek: position.valueAsNumber });
  /** @type {Record<string, (event: KeyboardEvent) => void>} */
  const shortcuts = {
    Escape: (event) => event.repeat || toggle("pause"),
    F8: (event) => event.repeat || toggle("pause"),
    F4: (event) => event.repeat || toggle("beam"),
    F7: (event) => (event.shiftKey ? stepBack() : wind("rewind")),
    F9: (event) => (event.shiftKey ? stepOn() : wind("forward")),
  };
  addEventListener("keydown", (event) => {
    if (!Object.hasOwn(shortcuts, event.code) || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    shortcuts[event.code](event);
    if (event.code === "Escape") leaveControl();
  });
  addEventListener("keyup", (event) => ["F7", "F9"].includes(event.code) && wind(undefined));
  addEventListener("blur", () => wind(undefined));
  // After a click, the keys belong to the game again.
  addEventListener("click", (event) => event.detail > 0 && !(event.target instanceof HTMLSelectElement) && leaveControl());
  addEventListener("pointerup", () => document.activeElement instanceof HTMLSelectElement || leaveControl());
  byId("steering").onchange = leaveControl;
}

function leaveControl() {
  if (document.activeElement instanceof HTMLElement) document.activeElement.blur();
}

/**
 * @param {number} framesDue
 * @returns {Action}
 */
function nextAction(framesDue) {
  const asked = actions.shift();
  if (asked) return asked;
  if (winding === "rewind") return { seek: Math.max(frame - REWIND_FRAMES, 0) };
  if (winding === "forward") return { run: FORWARD_FRAMES };
  return isOn("pause") || document.hidden ? "look" : { run: framesDue };
}

async function play() {
  const ask = await connect();
  let due = performance.now();
  let reportedAt = 0;
  let frameTime = Infinity;
  for (let isFirst = true; ; isFirst = false) {
    const framesLate = winding ? 0 : Math.max(Math.floor((performance.now() - due) / frameTime), 0);
    const framesDue = Math.min(1 + framesLate, MOST_FRAMES_AT_ONCE);
    const action = isFirst ? "look" : nextAction(framesDue);
    const runs = typeof action === "object" && "run" in action;
    const wantsReport = isOn("pause") || performance.now() - reportedAt > REPORT_TIME;
    // The Shift of Shift+F9 is not meant for the game.
    const keys = runs ? input.take().filter((key) => !(isOn("pause") && ["shift", "symbol"].includes(key))) : [];
    input.forgetTaps();
    const wants = { wantsReport, wantsSound: isOn("sound") && !isOn("pause") && !winding, wantsBeam: isOn("beam") };
    const answer = await ask({ action, keys, stopsAtFailure: stops.checked, ...wants });
    const { state } = answer;
    frameTime = 1000 * state.frameSeconds;
    // A game that is opened in the middle waits to be started.
    if ((state.hasStopped && runs) || (isFirst && state.frame > 0)) {
      toggle("pause", true);
      wind(undefined);
    }
    if (state.report) reportedAt = performance.now();
    const ahead = speaker.play(answer.samples);
    show(answer);

    const now = performance.now();
    const isIdle = action === "look" && !isFirst;
    due = isIdle ? now : Math.max(due + framesDue * frameTime + 1000 * PULL * ahead, now - MOST_LATENESS);
    if (actions.length > 0) continue;
    await new Promise((resolve) => {
      wake = () => isIdle && resolve(undefined);
      setTimeout(resolve, isIdle ? LOOK_TIME : due - now);
    });
    if (isIdle) due = performance.now();
  }
}

/** @param {Answer} answer */
function show({ state, pixels }) {
  frame = state.frame;
  if (state.keys) input.names = state.keys;
  if (state.picture) screen.draw(state.picture, pixels);
  if (state.report) {
    panels.show(state.report, isOn("pause"));
    showBuild(state.build);
    showPosition(state);
  }
  screen.drawBeam(state.beam, panels.colour);
  if (state.saved?.message) toast(state.saved.message);
  if (state.saved?.script) {
    const href = URL.createObjectURL(new Blob([state.saved.script]));
    Object.assign(document.createElement("a"), { href, download: "play.keys" }).click();
  }
}

/** @param {State} state */
function showPosition(state) {
  const seconds = Math.floor(state.frame * state.frameSeconds);
  setText("frame", String(state.frame));
  setText("time", `· ${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
  position.max = String(state.end);
  if (actions.length === 0) position.value = String(state.frame);
  const states = [
    [winding === "rewind", "Rewinding"],
    [winding === "forward", "Fast-forward"],
    [state.report?.ending, "Stopped"],
    [isOn("pause"), "Paused"],
    [state.isReplaying, "Replaying. Press a key to take over"],
    [speaker.isBlocked && isOn("sound"), "Click or press a key for sound"],
  ];
  setText("state", String(states.find(([holds]) => holds)?.[1] ?? ""));
}

/** @param {Build} build */
function showBuild({ number, isBuilding, errors, replayed, isJudging, replaySeconds }) {
  const how = {
    byLap: `replayed to the same lap in ${replaySeconds.toFixed(2)} s`,
    byFrame: "did not reach the same lap, so it was replayed by frame",
  };
  const built = replayed ? `build ${number} ${how[replayed]}${isJudging ? "; judging…" : ""}` : "watching for changes";
  setText("build", isBuilding ? "building…" : errors ? "the build failed" : built);
  byId("build").classList.toggle("failed", !!errors && !isBuilding);
  byId("errors").hidden = !errors;
  setText("error-text", errors ?? "");
}

/**
 * Text that is set again would lose its selection.
 * @param {string} id
 * @param {string} text
 */
function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** @param {string} text */
function toast(text) {
  setText("toast", text);
  byId("toast").hidden = false;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => Object.assign(byId("toast"), { hidden: true }), TOAST_TIME);
}

listen();
try {
  await play();
} catch (error) {
  if (!(error instanceof Disconnected)) throw error;
  document.body.classList.add("ended");
  setText("state", "Not connected: takt80 has ended, or another page has the game. Open the address that it printed.");
}
