// A slider over the dates that have maps, with a button that plays them in turn.

import { h } from "./dom.js";
import { day } from "./format.js";

const STEP_MS = 520;

/** `show(date)` may be slow; null is the present, at the slider's end. */
export function timeline(show) {
  const slider = h("input", { type: "range", min: 0, max: 0, "aria-label": "Date of the map" });
  const label = h("output");
  const button = h("button", "Play");
  const element = h(".timeline.row", button, slider, label);
  const date = () => dates[slider.value] ?? null;
  let [dates, playing, showing] = [[], null, null];

  function describe() {
    label.value = date() ? day(date()) : "Now";
    slider.setAttribute("aria-valuetext", label.value);
  }

  /** Dates that the slider passes while one is loading are skipped. */
  async function catchUp() {
    for (let shown; shown !== date();) await show((shown = date()));
  }

  function move() {
    describe();
    return (showing ??= catchUp().finally(() => (showing = null)));
  }

  function stop() {
    [playing, button.textContent] = [null, "Play"];
  }

  async function play() {
    const run = (playing = {});
    button.textContent = "Pause";
    if (!date()) slider.value = 0;
    try {
      while (playing === run && element.isConnected) {
        await Promise.all([move(), new Promise((done) => setTimeout(done, STEP_MS))]);
        if (!date()) break;
        if (playing === run) slider.stepUp();
      }
    } finally {
      if (playing === run) stop();
    }
  }

  slider.addEventListener("input", () => (stop(), move()));
  button.addEventListener("click", () => (playing ? stop() : play()));

  function setDates(all) {
    const place = all.indexOf(date());
    [dates, slider.max, element.hidden] = [all, all.length, all.length < 2];
    slider.value = place < 0 ? all.length : place;
    describe();
    return move();
  }

  return { element, setDates };
}
