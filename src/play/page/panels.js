// The laps, the contracts and the failures beside the game. Whatever comes from the program is set as text.

import { pen } from "./output.js";

/** @import {Contract, Lap, Report, Source} from "./protocol.js" */

const COLOURS = ["#5fb3f9", "#5ed6a0", "#c79bf5", "#f5a45d", "#4fd3dc", "#f28fc4", "#c3d96a", "#8f9bff", "#d9b38c"];
const OTHERS = "#566076";
const FAILED = "#ff6b72";
const BUDGET = "#f0c05a";
const BARS = 100;
const ROUTINES_LISTED = 6;
/** The chart reaches this far above the budget, at the least and at the most. */
const HEADROOM = [1.15, 2];
const FAILURES_SHOWN = 3;
/** In play, a contract's figures stand for this many milliseconds, so that they can be read. */
const FIGURES_TIME = 500;

/**
 * @template {HTMLElement} [T=HTMLElement]
 * @param {string} id
 */
export function byId(id) {
  return /** @type {T} */ (document.getElementById(id));
}

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

export class Panels {
  /** @type {Report | undefined} */
  #report;
  /** @type {Map<string, string>} By a routine's name, so that it keeps its colour through a rebuild. */
  #colours = new Map();
  /** @type {Map<string, string>} What each list was last made from. One that stays can be clicked and selected. */
  #shown = new Map();
  /** @type {number | undefined} The bar under the pointer. */
  #bar;
  /** @type {HTMLCanvasElement} */
  #chart = byId("chart");
  #seek;

  /** @param {(frame: number) => void} seek */
  constructor(seek) {
    this.#seek = seek;
    const point = (/** @type {number | undefined} */ bar) => {
      this.#bar = bar;
      this.#showLaps();
    };
    this.#chart.onpointermove = (event) => point(Math.floor((event.offsetX / this.#chart.clientWidth) * BARS));
    this.#chart.onpointerleave = () => point(undefined);
    this.#chart.onclick = () => {
      const lap = this.#pointedLap();
      if (lap) seek(lap.frame);
    };
  }

  /** @param {number} routine */
  colour = (routine) => this.#colours.get(this.#report?.routines[routine]?.name ?? "") ?? OTHERS;

  /**
   * @param {Report} report
   * @param {boolean} isPaused
   */
  show(report, isPaused) {
    this.#report = report;
    document.title = `${report.name} · takt80`;
    this.#update("name", report.name, () => [report.name]);
    this.#update("target", report.target, () => [report.target]);
    this.#chooseColours(report);
    this.#showLaps();
    const stall = `The picture stops the CPU for ${report.stall?.toLocaleString("en")} T a frame. Work and budget leave that out.`;
    this.#update("stall", report.stall, () => (report.stall ? [stall] : []));

    const withStatus = (/** @type {string} */ status) => report.contracts.filter((own) => own.status === status);
    const [failed, held, open] = ["failed", "measured", "unknown"].map(withStatus);
    const counts = Object.entries({ broken: failed.length, held: held.length, open: open.length });
    const tally = counts.filter(([, count]) => count > 0).map(([name, count]) => `${count} ${name}`);
    this.#update("tally", tally, () => [tally.join(", ")]);
    const version = isPaused ? report.contracts : [tally, Math.floor(performance.now() / FIGURES_TIME)];
    this.#update("contracts", version, () => [...failed, ...held, ...open].map(contractRow));
    const none = report.contracts.length === 0 ? ["There are none. `takt80 suggest` finds a first budget."] : [];
    const remarks = [...none, ...report.remarks];
    this.#update("remarks", remarks, () => remarks.map((remark) => element("p", "", remark)));
    const failures = failed.slice(0, FAILURES_SHOWN);
    const { ending } = report;
    this.#update("failures", [ending, failures.map((own) => [own.summary, own.source, own.frame, own.culprits])], () => [
      ...(ending ? [alert(["The program has stopped"], element("p", "", ending.message), ...excerpt(ending.source))] : []),
      ...failures.map((contract) => this.#failure(contract)),
    ]);
  }

  /**
   * @param {string} id
   * @param {unknown} data
   * @param {() => (Node | string)[]} make
   */
  #update(id, data, make) {
    const key = JSON.stringify(data);
    if (this.#shown.get(id) !== key) byId(id).replaceChildren(...make());
    this.#shown.set(id, key);
  }

  /**
   * The routines with the most work in view get the colours. One keeps its own until another needs it more.
   * @param {Report} report
   */
  #chooseColours(report) {
    /** @type {Map<string, number>} */
    const times = new Map();
    for (const [routine, time] of report.laps.flatMap((lap) => lap.shares)) {
      const { name } = report.routines[routine];
      times.set(name, Math.max(times.get(name) ?? 0, time));
    }
    const ranked = [...times].sort((one, other) => other[1] - one[1]).map(([name]) => name);
    const chosen = ranked.slice(0, COLOURS.length);
    for (const name of chosen.filter((name) => !this.#colours.has(name))) {
      const taken = [...this.#colours.values()];
      const [loser, freed] = [...this.#colours].find(([own]) => !chosen.includes(own)) ?? ["", OTHERS];
      const unused = COLOURS.find((colour) => !taken.includes(colour));
      if (!unused) this.#colours.delete(loser);
      this.#colours.set(name, unused ?? freed);
    }
  }

  /** @param {Contract} contract */
  #failure(contract) {
    const { frame } = contract;
    const button = element("button", "go", `Go to frame ${frame}`);
    button.onclick = () => this.#seek((frame ?? 0) + 1);
    const culprits = contract.culprits.flatMap((culprit, index) => [
      element("p", "culprit", culprit.text),
      ...excerpt(index === 0 ? culprit.source : null),
    ]);
    const heading = ["A contract is broken", ...(frame === null ? [] : [button])];
    return alert(heading, element("p", "", contract.summary), ...excerpt(contract.source), ...culprits);
  }

  #pointedLap() {
    const laps = this.#report?.laps ?? [];
    return this.#bar === undefined ? undefined : laps[this.#bar - BARS + laps.length];
  }

  #showLaps() {
    const report = this.#report;
    if (!report) return;
    this.#drawChart(report.laps);
    const lap = this.#pointedLap() ?? report.laps.at(-1);
    const figure = (/** @type {number} */ time) => Math.round(time / report.unitSize).toLocaleString("en");
    const share = (/** @type {number} */ time) => time / Math.max(lap?.budget ?? 1, 1);
    const percent = (/** @type {number} */ time) => `${Math.round(100 * share(time))}%`;
    this.#update("lap-name", lap?.frame, () => (lap ? [`this one ended in frame ${lap.frame - 1}`] : []));
    this.#update("lap-figures", lap, () => {
      if (!lap) return ["No lap has ended yet."];
      const figures = `${figure(lap.work)} of ${figure(lap.budget)} ${report.unit}`;
      return [element("b", lap.failed ? "failed" : "", percent(lap.work)), figures];
    });
    this.#update("routines", lap, () => {
      const listed = lap?.shares.slice(0, ROUTINES_LISTED) ?? [];
      const rest = (lap?.work ?? 0) - listed.reduce((sum, [, time]) => sum + time, 0);
      return [...listed, ...(rest > 0 ? [[-1, rest]] : [])].map(([routine, time]) => {
        const { name, place } = report.routines[routine] ?? { name: "all others", place: null };
        const [swatch, bar] = [element("i", ""), element("i", "bar")];
        swatch.style.background = bar.style.background = this.colour(routine);
        bar.style.width = `${Math.min(100 * share(time), 100)}%`;
        const figures = [element("span", "figure", figure(time)), element("small", "figure", percent(time))];
        const row = element("div", "routine", swatch, element("code", "", name), bar, ...figures);
        return Object.assign(row, { title: place ?? "" });
      });
    });
  }

  /**
   * Each bar is drawn as a share of its own budget, so that the budget is one line.
   * @param {Lap[]} laps
   */
  #drawChart(laps) {
    const chart = this.#chart;
    const width = Math.round(chart.clientWidth * devicePixelRatio);
    const height = Math.round(chart.clientHeight * devicePixelRatio);
    Object.assign(chart, { width, height });
    const context = pen(chart);
    const loads = laps.map((lap) => lap.work / Math.max(lap.budget, 1));
    const budget = height / Math.min(Math.max(HEADROOM[0], ...loads.map((load) => 1.05 * load)), HEADROOM[1]);
    const edge = (/** @type {number} */ bar) => Math.round((bar * width) / BARS);
    const fill = (/** @type {string} */ colour, /** @type {number} */ bar, from = 0, to = height) => {
      context.fillStyle = colour;
      context.fillRect(edge(bar), height - Math.round(to), edge(bar + 1) - edge(bar) - 1, Math.round(to) - Math.round(from));
    };
    for (let bar = 0; bar < BARS; bar++) fill("#ffffff08", bar);
    for (const [index, lap] of laps.entries()) {
      const bar = BARS - laps.length + index;
      const scale = budget / Math.max(lap.budget, 1);
      if (lap.failed) fill(`${FAILED}55`, bar);
      if (bar === this.#bar) fill("#ffffff40", bar);
      fill(OTHERS, bar, 0, lap.work * scale);
      let below = 0;
      for (const [routine, time] of lap.shares.toSorted((one, other) => one[0] - other[0])) {
        if (this.colour(routine) === OTHERS) continue;
        fill(this.colour(routine), bar, below * scale, (below + time) * scale);
        below += time;
      }
      if (lap.failed) fill(FAILED, bar, height - 4 * devicePixelRatio);
    }
    context.fillStyle = BUDGET;
    context.fillRect(0, height - Math.round(budget), width, Math.ceil(devicePixelRatio));
    context.font = `${10 * devicePixelRatio}px system-ui, sans-serif`;
    context.fillText("budget", 2 * devicePixelRatio, height - budget - 4 * devicePixelRatio);
  }
}

/** @param {Contract} contract */
function contractRow(contract) {
  const text = element("code", "", `${contract.text} `, element("small", "", contract.subject ?? ""));
  const place = element("small", "", contract.place.replace(/^.*[/\\]/, ""));
  const summary = element("p", "", [contract.summary, ...contract.notes].join("; "));
  const row = element("div", `contract ${contract.status}`, text, place, summary);
  return Object.assign(row, { title: `${contract.place}  ${text.textContent}` });
}

/**
 * @param {(Node | string)[]} heading
 * @param {Node[]} body
 */
function alert(heading, ...body) {
  return element("section", "alert", element("h2", "", ...heading), ...body);
}

/** @param {Source | null} source */
function excerpt(source) {
  if (!source) return [];
  // A contract often stands far to the right, where there is no room.
  const lines = source.lines.map(([number, text]) => {
    const shown = text.replace(/(?<=\S)\s+;/, "  ;");
    return element("pre", number === source.line ? "here" : "", element("span", "", String(number)), shown);
  });
  return [element("div", "source", element("small", "", source.place), ...lines)];
}
