// The keyboard and gamepads, as the names of the machine's keys. Keys go by their place, whatever the layout.

/**
 * Up, down, left, right, and two buttons.
 * @type {Record<string, string[]>}
 */
const STEERING = {
  joystick: ["joy-up", "joy-down", "joy-left", "joy-right", "joy-fire", "joy-fire2"],
  cursor: ["up", "down", "left", "right", "space", "enter"],
  qaop: ["q", "a", "o", "p", "space", "m"],
};
const STEERING_CODES = ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight", "AltLeft", "AltRight"];
/** The same six on a standard gamepad, and its Start and Select. */
const STEERING_BUTTONS = [12, 13, 14, 15, 0, 1];
const OTHER_BUTTONS = Object.entries({ enter: 9, space: 8 });
const STICK_THRESHOLD = 0.5;

/**
 * The first name that the machine has is taken.
 * @type {Record<string, string[]>}
 */
const NAMES = {
  Space: ["space"],
  Enter: ["enter"],
  Backspace: ["delete"],
  ShiftLeft: ["shift"],
  ShiftRight: ["symbol", "shift"],
  ControlLeft: ["control"],
  ControlRight: ["control"],
  Tab: ["tab", "digits"],
  CapsLock: ["caps-lock", "cs"],
  Backquote: ["escape", "break"],
  Delete: ["clr"],
  End: ["copy"],
  NumpadEnter: ["keypad-enter", "enter"],
  NumpadDecimal: ["keypad-point"],
  Minus: ["-"],
  Equal: ["^"],
  BracketLeft: ["@"],
  BracketRight: ["["],
  Semicolon: [":"],
  Quote: ["semicolon"],
  Backslash: ["]"],
  IntlBackslash: ["\\"],
  Insert: ["\\"],
  Comma: [","],
  Period: ["."],
  Slash: ["/"],
};

export class Input {
  /** @type {string[]} The machine's keys. */
  names = [];
  /** @type {Set<string>} */
  #down = new Set();
  /** @type {Set<string>} A tap that is shorter than a frame still counts for one. */
  #tapped = new Set();
  #steering;

  /** @param {HTMLSelectElement} steering */
  constructor(steering) {
    this.#steering = steering;
    addEventListener("keydown", (event) => {
      const isShortcut = event.metaKey || (event.ctrlKey && !this.names.includes("control"));
      if (isShortcut || !this.#name(event.code)) return;
      // A control that was reached with Tab keeps the keys that work it.
      if (document.activeElement !== document.body && /^(Arrow|Space|Enter|Tab|Shift)/.test(event.code)) return;
      event.preventDefault();
      this.#down.add(event.code);
      this.#tapped.add(event.code);
    });
    addEventListener("keyup", (event) => {
      if (this.#down.delete(event.code)) event.preventDefault();
    });
    addEventListener("blur", () => this.#down.clear());
  }

  /** The keys for the next frame. */
  take() {
    const keys = [...this.#down, ...this.#tapped].flatMap((code) => this.#name(code) ?? []);
    this.forgetTaps();
    for (const pad of navigator.getGamepads()) {
      if (!pad) continue;
      const [x = 0, y = 0] = pad.axes;
      const leans = [-y, y, -x, x];
      const isDown = (/** @type {number} */ button) => pad.buttons[button]?.pressed;
      const steers = (/** @type {number} */ index) => isDown(STEERING_BUTTONS[index]) || leans[index] > STICK_THRESHOLD;
      keys.push(...STEERING[this.#steering.value].filter((_, index) => steers(index)));
      keys.push(...OTHER_BUTTONS.filter(([, button]) => isDown(button)).map(([name]) => name));
    }
    return keys;
  }

  forgetTaps() {
    this.#tapped.clear();
  }

  /** @param {string} code */
  #name(code) {
    const steering = STEERING[this.#steering.value][STEERING_CODES.indexOf(code)];
    const character = /^(?:Key|Digit|Numpad)(\w)$/.exec(code)?.[1].toLowerCase();
    const onKeypad = character && code.startsWith("Numpad") ? `f${character}` : undefined;
    return [steering, onKeypad, character, ...(NAMES[code] ?? [])].find((name) => name && this.names.includes(name));
  }
}
