// The panel beside the board: a card's title, its column, and tabs for its comments, log and pull request.

/** @import { Board, Detail, Link } from "./api.js" */
import { perform } from "./api.js";
import { issueView } from "./comments.js";
import { complain, el, find, show } from "./dom.js";
import { runView } from "./log.js";
import { commitView, pullView } from "./pull.js";

const panel = find("#panel", HTMLElement);
const head = el("header");
const tabs = el("nav", { className: "tabs", ariaLabel: "Views of the card" });
const siblings = el("nav", { className: "siblings row", ariaLabel: "History" });

/** @typedef {{ element: HTMLElement, update: (detail: Detail) => void }} View */
/** @type {{ path: string, view: View } | undefined} */
let shown;

/** @param {Detail["view"]} view */
function viewOf(view) {
  if (view.kind === "issue") return issueView(view.id);
  if (view.kind === "pull") return pullView(view.id);
  return view.kind === "commit" ? commitView(view) : runView();
}

export function closePanel() {
  if (panel.contains(document.activeElement)) document.querySelector(".card.open")?.querySelector("a")?.focus();
  panel.hidden = true;
  shown = undefined;
}

/**
 * @param {string} message
 * @param {string} home
 */
export function drawProblem(message, home) {
  shown = undefined;
  panel.hidden = false;
  panel.replaceChildren(
    el("header", {}, el("h2", {}, "Nothing to show"), closeLink(home)),
    el("p", { className: "empty" }, message),
  );
}

/** @param {string} home */
function closeLink(home) {
  return el("a", { className: "close", href: home, ariaLabel: "Close the panel", title: "Close (Esc)" }, "×");
}

/**
 * @param {Detail} detail
 * @param {string} path
 * @param {Board | undefined} board
 */
export function drawPanel(detail, path, board) {
  const { title, number, url, runs, pulls } = detail;
  const { kind } = detail.view;
  const opened = shown?.path !== path;
  if (!shown || opened) {
    shown = { path, view: viewOf(detail.view) };
    panel.replaceChildren(head, tabs, siblings, shown.view.element);
    panel.hidden = false;
    panel.focus();
  }

  const columns = board?.columns ?? [];
  const column = columns.find(({ cards }) => cards.some((card) => url && card.url === url));
  const card = column?.cards.find((card) => card.url === url);
  show(head, [title, number, board?.id, card?.id, column?.id], () => [
    el("h2", {}, title, number !== null && el("span", {}, ` #${number}`)),
    board && card ? columnPicker(board, card.id, column?.id ?? null) : null,
    closeLink(board?.url ?? "/"),
  ]);

  /**
   * @param {string} label
   * @param {typeof kind} of
   * @param {Link[]} links
   */
  const tab = (label, of, links) => {
    const newest = links.at(-1);
    if (!newest) return el("span", { title: "None yet" }, label);
    return el(
      "a",
      { href: newest.url, ariaCurrent: of === kind ? "page" : null },
      label,
      el("i", { className: newest.badge.tone }),
    );
  };
  show(tabs, [kind, url, runs, pulls], () => [
    url && el("a", { href: url, ariaCurrent: kind === "issue" ? "page" : null }, "Comments"),
    tab("Log", "run", runs),
    tab("Pull request", "pull", pulls),
  ]);

  const links = { issue: [], commit: [], run: runs, pull: pulls }[kind];
  show(siblings, [path, links], () =>
    links.length < 2
      ? []
      : links.map((link) =>
          el(
            "a",
            { href: link.url, ariaCurrent: link.url === path ? "page" : null },
            el("i", { className: link.badge.tone }),
            link.label,
          ),
        ),
  );

  shown.view.update(detail);
  if (opened && location.hash) document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

/**
 * @param {Board} board
 * @param {number} card
 * @param {string | null} current
 */
function columnPicker(board, card, current) {
  const options = board.columns.map(({ id, name }) =>
    el("option", { value: id ?? "", selected: id === current }, name),
  );
  const picker = el("select", { ariaLabel: "Column" }, ...options);
  picker.onchange = () =>
    perform({ act: "move", board: board.id, card, column: picker.value || null }).catch((error) => {
      picker.value = current ?? "";
      complain(error);
    });
  return picker;
}
