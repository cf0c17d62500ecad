// Keeps the page in step with the sandbox and the address bar. Addresses are GitHub's own,
// so the links in comments and API answers open the right view.

/** @import { Board } from "./api.js" */
import { readBoards, readDetail, watch } from "./api.js";
import { drawBoard } from "./board.js";
import { el, find, messageOf, prose, show } from "./dom.js";
import { closePanel, drawPanel, drawProblem } from "./panel.js";

const DETAIL = /^\/[^/]+\/[^/]+\/(issues|pull|commit|actions\/runs)\/[\da-f]+/;
const BOARD = /^\/((orgs|users)\/[^/]+\/projects\/\d+(\/views\/\d+)?)?$/;

/** @type {Board | undefined} */
let current;

async function draw() {
  const path = location.pathname;
  const detailPath = DETAIL.exec(path)?.[0];
  const [{ boards, note_html }, detail] = await Promise.all([
    readBoards(),
    detailPath ? readDetail(detailPath).catch(messageOf) : undefined,
  ]);
  if (path !== location.pathname) return;

  const cardUrl = typeof detail === "object" ? detail.url : null;
  const holding = boards.filter(({ columns }) =>
    columns.some(({ cards }) => cards.some(({ url }) => url && url === cardUrl)),
  );
  const candidates = holding.length > 0 ? holding : boards;
  const board =
    boards.find(({ url }) => url === path) ?? candidates.find(({ id }) => id === current?.id) ?? candidates[0];
  current = board;

  show(find("#boards", HTMLElement), [boards.map(({ title }) => title), board?.id], () =>
    boards.map(({ id, url, title }) => el("a", { href: url, ariaCurrent: id === board?.id ? "page" : null }, title)),
  );
  const note = find("#note", HTMLElement);
  note.hidden = !note_html;
  show(note, note_html, () => [prose(note_html)]);

  const home = board?.url ?? "/";
  if (detail === undefined) closePanel();
  else if (typeof detail === "string") drawProblem(detail, home);
  else drawPanel(detail, detailPath ?? path, board);
  drawBoard(board, cardUrl);
  document.title = `${typeof detail === "object" ? detail.title : (board?.title ?? "Board")} · Beltline sandbox`;
}

let drawing = false;
let stale = false;

/** Draws once at a time; changes that come meanwhile share one more draw. */
async function refresh() {
  stale = true;
  if (drawing) return;
  drawing = true;
  while (stale) {
    stale = false;
    await draw().then(
      () => connected(true),
      () => connected(false),
    );
  }
  drawing = false;
}

/** @param {boolean} live */
function connected(live) {
  const status = find("#connection", HTMLElement);
  status.className = live ? "live" : "lost";
  show(status, live, () => [live ? "Live" : "Not connected"]);
}

/** @param {string} url */
function go(url) {
  history.pushState(null, "", url);
  refresh();
}

document.addEventListener("click", (event) => {
  const link = event.target instanceof Element ? event.target.closest("a") : null;
  if (!link || event.defaultPrevented || event.metaKey || event.ctrlKey || event.shiftKey) return;
  if (link.origin !== location.origin || !(DETAIL.test(link.pathname) || BOARD.test(link.pathname))) return;
  event.preventDefault();
  go(link.href);
});

document.addEventListener("keydown", (event) => {
  const typing = event.target instanceof HTMLTextAreaElement && event.target.value !== "";
  if (event.key !== "Escape" || event.defaultPrevented || typing || document.querySelector("dialog[open]")) return;
  if (DETAIL.test(location.pathname)) go(current?.url ?? "/");
});

addEventListener("popstate", refresh);
watch(refresh, connected);
