// A card's conversation: its description, the records and comments on it, and a box to write in.

/** @import { Post } from "./api.js" */
/** @import { View } from "./panel.js" */
import { perform } from "./api.js";
import { button, el, pill, prose, show } from "./dom.js";

/**
 * @param {HTMLElement} list
 * @param {Post[]} posts
 */
export function drawPosts(list, posts) {
  while (list.children.length > posts.length) list.lastElementChild?.remove();
  posts.forEach((post, index) => {
    const article = list.children[index] ?? list.appendChild(el("article"));
    article.id = post.anchor;
    article.className = `post ${post.badge?.tone ?? ""}`;
    const time = new Date(post.at).toLocaleTimeString([], { timeStyle: "short" });
    show(article, post, () => [
      el(
        "header",
        {},
        el("b", {}, post.author),
        el("time", { dateTime: post.at }, time),
        post.badge && pill(post.badge),
      ),
      post.html ? prose(post.html) : el("p", { className: "prose blank" }, "No text."),
    ]);
  });
}

/** Unsent text by issue or pull request, kept while the person looks at another view. @type {Map<number, string>} */
const drafts = new Map();

/**
 * A text box and the button that sends it, as does Ctrl+Enter.
 * @param {"comment" | "request-changes"} act
 * @param {{ issue: number, label: string, placeholder: string }} about
 */
export function composer(act, { issue, label, placeholder }) {
  const box = el("textarea", { rows: 2, placeholder, ariaLabel: label, value: drafts.get(issue) ?? "" });
  const send = button(label, async () => {
    if (!box.value.trim()) {
      box.focus();
      throw new Error("Write something in the box first.");
    }
    await perform({ act, issue, body: box.value });
    box.value = "";
    drafts.delete(issue);
  });
  box.oninput = () => drafts.set(issue, box.value);
  box.onkeydown = (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) send.click();
  };
  return { box, send };
}

/**
 * @param {number} issue
 * @returns {View}
 */
export function issueView(issue) {
  const posts = el("div", { className: "scroll posts" });
  const placeholder = "Comment as writer. The next station to run reads it.";
  const { box, send } = composer("comment", { issue, label: "Comment", placeholder });
  return {
    element: el("div", { className: "view" }, posts, el("footer", {}, box, el("div", { className: "buttons" }, send))),
    update({ view }) {
      if (view.kind !== "issue") return;
      const grew = posts.children.length > 0 && view.posts.length > posts.children.length;
      drawPosts(posts, view.posts);
      if (grew) posts.lastElementChild?.scrollIntoView({ block: "nearest" });
    },
  };
}
