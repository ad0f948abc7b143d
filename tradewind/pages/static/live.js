// Keeps a view current, and tells the user when that fails.

import { h } from "./parts/dom.js";

const SHOWN_MS = 6000;
export const problem = h("p.problem.notice", { role: "alert", hidden: true });
let hiding;

export function complain(error) {
  [problem.textContent, problem.hidden] = [error.message, false];
  clearTimeout(hiding);
  hiding = setTimeout(() => (problem.hidden = true), SHOWN_MS);
}

/**
 * Loads now and then every so often, until the signal aborts, and draws what has changed.
 * Returns a function that does so at once.
 */
export function live(signal, seconds, load, draw) {
  let [drawn, timer, latest] = [undefined, 0, 0];

  async function refresh() {
    const turn = ++latest;
    const isCurrent = () => turn === latest && !signal.aborted;
    clearTimeout(timer);
    try {
      if (signal.aborted || (document.hidden && drawn)) return;
      const data = await load();
      const text = JSON.stringify(data);
      if (!isCurrent() || text === drawn) return;
      await draw(data);
      drawn = text;
    } catch (error) {
      complain(error);
    } finally {
      if (isCurrent()) timer = setTimeout(refresh, 1000 * (drawn ? seconds : 2));
    }
  }

  document.addEventListener("visibilitychange", refresh, { signal });
  refresh();
  return refresh;
}
