// Moving a card by mouse, touch or keyboard. Nothing is sent until the drop,
// because a card that only passes over a column must not start its station.

import { announce, find } from "./dom.js";

/** How far the pointer travels before a press is a drag and not a click, in pixels. */
const SLACK = 5;
/** How close to the board's edge a drag scrolls it, in pixels. */
const EDGE = 48;

const board = find("#board", HTMLElement);

/** @type {{ card: HTMLElement, target: HTMLElement | null } | undefined} */
let held;

/**
 * @param {HTMLElement} card
 * @param {HTMLElement | null} target
 */
function hold(card, target) {
  held?.target?.classList.remove("target");
  held = { card, target };
  card.classList.add("held");
  target?.classList.add("target");
}

/** Lets go of the card, and returns the column under it if that is a new one. */
function release() {
  if (!held) return null;
  const { card, target } = held;
  held = undefined;
  card.classList.remove("held");
  target?.classList.remove("target");
  return target?.contains(card) ? null : target;
}

/**
 * @param {HTMLElement} card
 * @param {(column: HTMLElement) => void} dropped
 */
export function makeMovable(card, dropped) {
  const drop = () => {
    const column = release();
    if (column) dropped(column);
    return column;
  };
  card.addEventListener("pointerdown", (press) => {
    // A finger anywhere but on the grip scrolls the board.
    const onGrip = press.target instanceof Element && press.target.matches(".grip");
    if (press.button === 0 && (press.pointerType !== "touch" || onGrip)) followPointer(card, press, drop);
  });
  card.addEventListener("keydown", (event) => followKey(card, event, drop));
  card.addEventListener("focusout", () => {
    if (held?.card === card && !document.querySelector(".ghost")) release();
  });
}

/**
 * @param {HTMLElement} card
 * @param {PointerEvent} press
 * @param {() => unknown} drop
 */
function followPointer(card, press, drop) {
  const box = card.getBoundingClientRect();
  const ghost = /** @type {HTMLElement} */ (card.cloneNode(true));
  ghost.classList.add("ghost");
  ghost.ariaHidden = "true";
  ghost.style.width = `${box.width}px`;

  const listening = new AbortController();
  const options = { signal: listening.signal, capture: true };
  let [x, y] = [press.clientX, press.clientY];

  const aim = () => {
    ghost.style.translate = `${box.x + x - press.clientX}px ${box.y + y - press.clientY}px`;
    hold(card, document.elementFromPoint(x, y)?.closest(".column") ?? null);
  };
  const scroll = () => {
    if (!ghost.isConnected) return;
    const { left, right } = board.getBoundingClientRect();
    board.scrollLeft += 10 * (Number(x > right - EDGE) - Number(x < left + EDGE));
    aim();
    requestAnimationFrame(scroll);
  };
  /** @param {() => unknown} finish */
  const end = (finish) => {
    listening.abort();
    if (!ghost.isConnected) return;
    ghost.remove();
    finish();
    // The browser follows the release with a click, which would open the card.
    /** @param {Event} click */
    const swallow = (click) => click.preventDefault();
    addEventListener("click", swallow, true);
    setTimeout(() => removeEventListener("click", swallow, true));
  };

  addEventListener(
    "pointermove",
    (move) => {
      [x, y] = [move.clientX, move.clientY];
      if (ghost.isConnected) aim();
      else if (Math.hypot(x - press.clientX, y - press.clientY) > SLACK) {
        document.body.append(ghost);
        scroll();
      }
    },
    options,
  );
  addEventListener("pointerup", () => end(drop), options);
  addEventListener("pointercancel", () => end(release), options);
  addEventListener(
    "keydown",
    (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault();
      end(release);
    },
    options,
  );
}

/**
 * @param {HTMLElement} card
 * @param {KeyboardEvent} event
 * @param {() => HTMLElement | null} drop
 */
function followKey(card, event, drop) {
  if (held?.card !== card) {
    if (event.key !== " ") return;
    hold(card, card.closest(".column"));
    announce("Lifted. Choose a column with the arrow keys, then press Space. Escape cancels.");
  } else if (event.key === "ArrowLeft" || event.key === "ArrowRight") {
    const next = event.key === "ArrowLeft" ? held.target?.previousElementSibling : held.target?.nextElementSibling;
    if (next instanceof HTMLElement) {
      hold(card, next);
      next.scrollIntoView({ block: "nearest", inline: "nearest" });
      announce(`Over ${next.ariaLabel}`);
    }
  } else if (event.key === " " || event.key === "Enter") {
    const column = drop();
    announce(column ? `Dropped in ${column.ariaLabel}` : "Not moved");
  } else if (event.key === "Escape") {
    release();
    announce("Not moved");
  } else {
    return;
  }
  event.preventDefault();
}
