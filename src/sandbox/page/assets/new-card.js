// The dialog that files an issue and puts it in a column. What was typed stays until it is saved.

/** @import { Board, Column } from "./api.js" */
import { perform } from "./api.js";
import { find, messageOf } from "./dom.js";

const dialog = find("#new-card", HTMLDialogElement);
const form = find("form", HTMLFormElement, dialog);
const problem = find(".problem", HTMLElement, dialog);
const submit = find("[type=submit]", HTMLButtonElement, dialog);

find("[name=cancel]", HTMLButtonElement, dialog).onclick = () => dialog.close();

/**
 * @param {Board} board
 * @param {Column} column
 */
export function askForCard(board, column) {
  find("h2", HTMLElement, dialog).textContent = `New card in ${column.name}`;
  problem.textContent = "";
  form.onsubmit = async (event) => {
    event.preventDefault();
    const title = find("input", HTMLInputElement, form).value;
    const body = find("textarea", HTMLTextAreaElement, form).value;
    submit.disabled = true;
    try {
      await perform({ act: "add", board: board.id, column: column.id, title, body });
      form.reset();
      dialog.close();
    } catch (error) {
      problem.textContent = messageOf(error);
    }
    submit.disabled = false;
  };
  dialog.showModal();
}
