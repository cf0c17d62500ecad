// A pull request: its diff, its reviews, and what a reviewer can do about it. A commit is the diff alone.

/** @import { CommitView, FileDiff, Link } from "./api.js" */
/** @import { View } from "./panel.js" */
import { perform } from "./api.js";
import { composer, drawPosts } from "./comments.js";
import { button, el, pill, show } from "./dom.js";

/** @param {{ added: number, removed: number }} counts */
function tally({ added, removed }) {
  return el("span", { className: "tally" }, el("ins", {}, `+${added}`), " ", el("del", {}, `−${removed}`));
}

/** @param {string} patch The hunks of a unified diff. */
function rowsOf(patch) {
  let [before, after] = [0, 0];
  /**
   * @param {string} kind
   * @param {(string | number)[]} cells
   */
  const row = (kind, ...cells) =>
    el("tr", { className: `diff-${kind}` }, ...cells.map((cell) => el("td", {}, String(cell))));
  return patch.split("\n").map((line) => {
    const text = line.slice(1);
    if (line.startsWith("+")) return row("add", "", after++, text);
    if (line.startsWith("-")) return row("remove", before++, "", text);
    if (line.startsWith(" ")) return row("same", before++, after++, text);
    const hunk = /^@@ -(\d+)\S* \+(\d+)/.exec(line);
    if (hunk) [before, after] = [Number(hunk[1]), Number(hunk[2])];
    return row("hunk", "", "", line);
  });
}

/** @param {FileDiff} file */
function fileElement(file) {
  return el(
    "details",
    { className: "file", open: true },
    el("summary", {}, el("code", { className: "grow" }, file.path), el("span", {}, file.change), tally(file)),
    file.omitted
      ? el("p", { className: "blank" }, file.omitted)
      : el("table", {}, el("tbody", {}, ...rowsOf(file.patch))),
  );
}

/** @param {Link} check */
function checkElement({ url, label, badge }) {
  const name = el("span", { className: "grow" }, url ? el("a", { href: url }, label) : label);
  return el("li", {}, name, pill(badge));
}

/**
 * @param {CommitView} commit
 * @returns {View}
 */
export function commitView({ message, files }) {
  const heading = el("div", { className: "prose" }, el("pre", {}, el("code", {}, message)));
  return { element: el("div", { className: "scroll posts" }, heading, ...files.map(fileElement)), update() {} };
}

/**
 * @param {number} issue
 * @returns {View}
 */
export function pullView(issue) {
  const bar = el("div", { className: "bar" });
  const checks = el("ul", { className: "checks", ariaLabel: "Checks" });
  const files = el("div", { className: "posts" });
  const posts = el("div", { className: "posts" });
  const buttons = el("div", { className: "buttons" });
  const { box, send } = composer("request-changes", {
    issue,
    label: "Request changes",
    placeholder: "What should change?",
  });
  const body = el("div", { className: "scroll posts" }, checks, files, posts);
  const footer = el("footer", {}, box, buttons);
  return {
    element: el("div", { className: "view" }, bar, body, footer),
    update({ view }) {
      if (view.kind !== "pull") return;
      const { number, badge, branch, base, head, draft } = view;
      const added = view.files.reduce((sum, file) => sum + file.added, 0);
      const removed = view.files.reduce((sum, file) => sum + file.removed, 0);
      show(bar, [badge, base, head], () => [
        pill(badge),
        el("span", { className: "grow" }, `#${number} `, el("code", {}, branch), " into ", el("code", {}, base)),
        tally({ added, removed }),
      ]);
      show(checks, view.checks, () => view.checks.map(checkElement));
      show(files, view.files, () => view.files.map(fileElement));
      drawPosts(posts, view.posts);
      footer.hidden = !view.open;
      show(buttons, [head, draft], () => [
        button("Close pull request", () => perform({ act: "close", issue }), "danger"),
        send,
        draft
          ? button("Ready for review", () => perform({ act: "ready", issue }), "primary")
          : button("Merge", () => perform({ act: "merge", issue, head }), "primary"),
      ]);
    },
  };
}
