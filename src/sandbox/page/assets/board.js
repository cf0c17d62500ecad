// The columns and their cards. A card keeps its element for life, so it keeps the focus
// and can be seen to travel when the line moves it.

/** @import { Board, Card, Column } from "./api.js" */
import { perform } from "./api.js";
import { announce, arrange, complain, el, find, pill, show } from "./dom.js";
import { makeMovable } from "./drag.js";
import { askForCard } from "./new-card.js";

const root = find("#board", HTMLElement);
/** @type {Map<string, HTMLElement>} */
const cardElements = new Map();

/**
 * @param {Board | undefined} board
 * @param {string | null} openUrl The card that the panel shows.
 */
export function drawBoard(board, openUrl) {
  if (!board) {
    show(root, null, () => [el("p", { className: "empty" }, "This sandbox has no board.")]);
    return;
  }
  const focused = document.activeElement;
  const places = new Map(
    [...cardElements.values()].filter((card) => card.isConnected).map((card) => [card, placeOf(card)]),
  );

  const outline = board.columns.map(({ id, name, description }) => [id, name, description]);
  show(root, [board.id, outline], () => board.columns.map((column) => columnElement(board, column)));
  board.columns.forEach(({ cards }, index) => {
    const section = root.children[index];
    if (!section) return;
    find(".count", HTMLElement, section).textContent = String(cards.length);
    section.classList.toggle(
      "working",
      cards.some(({ doing }) => doing?.tone === "running"),
    );
    arrange(
      find("ul", HTMLElement, section),
      cards.map((card) => cardElement(board.id, card, openUrl)),
    );
  });

  for (const [card, from] of places) if (card.isConnected) travel(card, from);
  if (focused instanceof HTMLElement && root.contains(focused)) focused.focus({ preventScroll: true });
}

/** @param {HTMLElement} card */
function placeOf(card) {
  return { column: card.closest(".column"), box: card.getBoundingClientRect() };
}

/**
 * @param {HTMLElement} card
 * @param {ReturnType<typeof placeOf>} from
 */
function travel(card, from) {
  const to = placeOf(card);
  if (to.column === from.column) return;
  announce(`${card.querySelector(".title")?.textContent} is now in ${to.column?.ariaLabel}`);
  if (matchMedia("(prefers-reduced-motion: reduce)").matches) return;
  const start = `translate(${from.box.x - to.box.x}px, ${from.box.y - to.box.y}px)`;
  card.animate({ transform: [start, "none"], zIndex: [2, 2] }, { duration: 450, easing: "cubic-bezier(.3, 0, .2, 1)" });
}

/**
 * @param {Board} board
 * @param {Column} column
 */
function columnElement(board, column) {
  const add = el("button", { className: "add", ariaLabel: `Add a card to ${column.name}` }, "+ Add a card");
  add.onclick = () => askForCard(board, column);
  const section = el(
    "section",
    { className: "column", ariaLabel: column.name },
    el(
      "header",
      {},
      el("h2", {}, column.name, el("span", { className: "count" })),
      el("p", { title: column.description }, column.description),
    ),
    el("div", { className: "belt" }),
    el("ul"),
    add,
  );
  if (column.id !== null) section.dataset.id = column.id;
  return section;
}

/**
 * @param {number} board
 * @param {Card} card
 * @param {string | null} openUrl
 */
function cardElement(board, card, openUrl) {
  const key = `${board}/${card.id}`;
  const element = cardElements.get(key) ?? newCardElement(board, card.id);
  cardElements.set(key, element);
  element.classList.toggle("open", card.url !== null && card.url === openUrl);
  element.classList.toggle("closed", card.closed);

  const face = find(".face", HTMLAnchorElement, element);
  if (card.url) face.href = card.url;
  show(face, card, () => [
    el(
      "span",
      { className: "meta" },
      card.number === null ? "Draft" : `#${card.number}`,
      card.closed && " · closed",
      el(
        "span",
        { className: "trail" },
        ...card.records.slice(-8).map(({ tone, text }) => el("i", { className: tone, title: text })),
      ),
    ),
    el("span", { className: "title" }, card.title),
    card.labels.length > 0 &&
      el("span", { className: "row" }, ...card.labels.map((text) => el("span", { className: "label" }, text))),
  ]);
  const { doing, pull } = card;
  show(find(".status", HTMLElement, element), [doing, pull], () => [
    doing && pill(doing),
    pull &&
      el(
        "a",
        { href: pull.url, draggable: false },
        pill({ tone: pull.badge.tone, text: `${pull.label} ${pull.badge.text}` }),
      ),
  ]);
  return element;
}

/**
 * @param {number} board
 * @param {number} id
 */
function newCardElement(board, id) {
  const face = el("a", { className: "face", draggable: false, tabIndex: 0 });
  face.setAttribute("aria-describedby", "keys");
  const element = el(
    "li",
    { className: "card" },
    face,
    el("div", { className: "status row" }),
    el("span", { className: "grip", ariaHidden: "true" }),
  );
  makeMovable(element, (column) => {
    const focused = document.activeElement === face;
    const origin = element.parentElement;
    find("ul", HTMLElement, column).append(element);
    if (focused) face.focus();
    perform({ act: "move", board, card: id, column: column.dataset.id ?? null }).catch((error) => {
      origin?.append(element);
      complain(error);
    });
  });
  return element;
}
