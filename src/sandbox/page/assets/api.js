// What the sandbox sends the page, and what the page may ask of it.
// Fields named `html` or `…_html` were rendered and made safe by the server; every other string is plain text.

/**
 * @typedef {"running" | "waiting" | "pass" | "fail" | "merged" | "quiet"} Tone
 * @typedef {{ tone: Tone, text: string }} Badge
 * @typedef {{ url: string, label: string, badge: Badge }} Link
 * @typedef {{ id: number, title: string, number: number | null, url: string | null, closed: boolean,
 *   labels: string[], doing: Badge | null, records: Badge[], pull: Link | null }} Card
 * @typedef {{ id: string | null, name: string, description: string, cards: Card[] }} Column
 * @typedef {{ id: number, title: string, url: string, columns: Column[] }} Board
 * @typedef {{ note_html: string, boards: Board[] }} Boards
 *
 * @typedef {{ anchor: string, author: string, at: string, html: string, badge: Badge | null }} Post
 * @typedef {{ path: string, change: string, added: number, removed: number, patch: string,
 *   omitted: string | null }} FileDiff
 * @typedef {{ kind: "issue", id: number, posts: Post[] }} IssueView
 * @typedef {{ kind: "run", id: number, title: string, badge: Badge, finished: boolean, log: string,
 *   summary_html: string }} RunView
 * @typedef {{ kind: "pull", id: number, number: number, badge: Badge, open: boolean, draft: boolean, head: string,
 *   branch: string, base: string, checks: Link[], posts: Post[], files: FileDiff[] }} PullView
 * @typedef {{ kind: "commit", message: string, files: FileDiff[] }} CommitView
 * @typedef {{ title: string, number: number | null, url: string | null, runs: Link[], pulls: Link[],
 *   view: IssueView | RunView | PullView | CommitView }} Detail
 *
 * @typedef {{ act: "move", board: number, card: number, column: string | null }
 *   | { act: "add", board: number, column: string | null, title: string, body: string }
 *   | { act: "comment" | "request-changes", issue: number, body: string }
 *   | { act: "merge", issue: number, head: string }
 *   | { act: "close" | "ready", issue: number }
 *   | { act: "cancel" | "rerun", run: number }} Act
 */

/**
 * @param {string} path
 * @param {RequestInit} [options]
 */
async function call(path, options) {
  const response = await fetch(`/_sandbox${path}`, options).catch(() => {
    throw new Error("The sandbox does not answer. Is it still running?");
  });
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({ message: response.statusText }));
  throw new Error(refusal.errors?.[0]?.message ?? refusal.message);
}

/** @returns {Promise<Boards>} */
export async function readBoards() {
  return (await call("/boards")).json();
}

/**
 * @param {string} path The address of an issue, pull request, commit or run.
 * @returns {Promise<Detail>}
 */
export async function readDetail(path) {
  return (await call(`/detail${path}`)).json();
}

/** @param {Act} act */
export async function perform(act) {
  await call("/acts", { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(act) });
}

/**
 * Calls `changed` now and after every change. A hidden tab lets go of its stream,
 * because a browser allows only six connections to one host.
 * @param {() => void} changed
 * @param {(live: boolean) => void} connected
 */
export function watch(changed, connected) {
  /** @type {EventSource | undefined} */
  let events;
  const follow = () => {
    events?.close();
    if (document.hidden) return;
    events = new EventSource("/_sandbox/events");
    events.onmessage = changed;
    events.onopen = () => connected(true);
    events.onerror = () => connected(false);
  };
  document.addEventListener("visibilitychange", follow);
  follow();
  changed();
}
