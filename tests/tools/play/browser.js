// Plays game.asm in Chromium. The arguments are the page's address and the copy of the source that takt80 watches.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { chromium } from "playwright-core";

const [address, source] = process.argv.slice(2);
const browser = await chromium.launch({ executablePath: process.env.CHROMIUM ?? "/usr/bin/chromium" });
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
page.setDefaultTimeout(60_000);
const errors = [];
page.on("pageerror", (error) => errors.push(error.message));
page.on("console", (message) => message.type() === "error" && errors.push(message.text()));

// The page's own requests for sound are noted, and it is given a gamepad.
await page.addInitScript(() => {
  const { start } = AudioBufferSourceNode.prototype;
  AudioBufferSourceNode.prototype.start = function (...when) {
    window.wasHeard ||= this.buffer.getChannelData(0).some((sample) => Math.abs(sample) > 0.05);
    start.apply(this, when);
  };
  window.pad = { axes: [0, 0], buttons: [] };
  navigator.getGamepads = () => [null, window.pad];
});

const shows = (selector, text) => page.locator(selector, { hasText: text }).first().waitFor();
const isAtFrame = (frame) => shows("#frame", new RegExp(`^${frame}$`));
const hasBorder = (colour) =>
  page.waitForFunction((colour) => {
    const [red, green, blue] = document.getElementById("screen").getContext("2d").getImageData(0, 0, 1, 1).data;
    return 4 * (green > 0) + 2 * (red > 0) + (blue > 0) === colour;
  }, colour);

await page.goto(address);
await shows(".contract.measured", "every 1 frame");
await shows(".routine", "draw");
await page.keyboard.press("x");
await page.waitForFunction(() => window.wasHeard);

// Keys, steps and a gamepad.
await page.keyboard.press("Escape");
await shows("#state", "Paused");
const paused = Number(await page.textContent("#frame"));
await page.keyboard.down("q");
for (const step of [1, 2]) {
  await page.click("#step");
  await isAtFrame(paused + step);
}
await page.keyboard.up("q");
await page.selectOption("#steering", "qaop");
await page.evaluate(() => window.pad.axes.fill(-1, 1));
await page.click("#step");
await isAtFrame(paused + 3);
await page.evaluate(() => window.pad.axes.fill(0));
await page.click("#step");
await hasBorder(3);
await page.locator("#position").fill(String(paused));
await hasBorder(0);
await page.locator("#position").fill(String(paused + 4));
await hasBorder(3);

// A bad edit, and then a good one.
const text = readFileSync(source, "utf8");
writeFileSync(source, text.replace("add a,1", "add a,nowhere"));
await shows("#errors", "nowhere");
writeFileSync(source, text.replace("add a,1", "add a,2"));
await hasBorder(6);
await page.locator("#errors").waitFor({ state: "hidden" });
await isAtFrame(paused + 4);

// A late lap pauses the game. Its source line holds markup, which must stay text.
await page.click("#pause");
await page.keyboard.press("w");
await shows("#failures .culprit", "explode");
await shows("#failures .here", "<b>halt</b>");
await shows("#state", "Paused");
await page.keyboard.press("F4");
await page.locator("#overlay").waitFor();

const [download] = await Promise.all([page.waitForEvent("download"), page.click("#save")]);
const script = readFileSync(await download.path(), "utf8");
assert.ok(script.includes(`\n${paused}..${paused + 2} q\n`), script);
assert.deepEqual(errors, []);
await browser.close();
