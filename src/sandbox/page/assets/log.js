// A run's log as it is written. It follows the end unless the reader has scrolled away.

/** @import { View } from "./panel.js" */
import { perform } from "./api.js";
import { button, el, pill, prose, show } from "./dom.js";

const COMMAND = /^(?:##\[(\w+)\]|::(group|endgroup|error|warning|notice)(?: [^:]*)?::)/;
const COLOUR = new RegExp(`${String.fromCharCode(27)}\\[[0-9;]*[A-Za-z]`, "g");

/** @param {string} raw */
function lineElement(raw) {
  const line = raw.replace(COLOUR, "");
  const command = COMMAND.exec(line);
  const kind = command?.[1] ?? command?.[2] ?? "";
  return el("div", { className: kind && `log-${kind}` }, line.slice(command?.[0].length ?? 0));
}

/** @returns {View} */
export function runView() {
  const bar = el("div", { className: "bar" });
  const log = el("div", { className: "scroll log", role: "log", ariaLabel: "Log", tabIndex: 0 });
  const summary = el("div", { className: "summary" });
  let drawn = "";
  return {
    element: el("div", { className: "view" }, bar, summary, log),
    update({ view }) {
      if (view.kind !== "run") return;
      const { id: run, title, badge, finished } = view;
      show(bar, [title, badge], () => [
        pill(badge),
        el("span", { className: "grow" }, title),
        finished
          ? button("Re-run", () => perform({ act: "rerun", run }))
          : button("Cancel run", () => perform({ act: "cancel", run })),
      ]);

      show(summary, view.summary_html, () => [view.summary_html !== "" && prose(view.summary_html)]);

      const following = log.scrollHeight - log.scrollTop - log.clientHeight < 40;
      const text = view.log;
      if (!text.startsWith(drawn)) {
        log.replaceChildren();
        drawn = "";
      }
      const fresh = text.slice(drawn.length);
      if (fresh) for (const line of fresh.replace(/\n$/, "").split("\n")) log.append(lineElement(line));
      drawn = text;
      if (following) log.scrollTop = log.scrollHeight;
    },
  };
}
