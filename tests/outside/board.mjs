// Plays a person on the demo's board page. Usage: node board.mjs PLAYWRIGHT CHROMIUM URL SCREENSHOTS
import assert from "node:assert/strict";
import { pathToFileURL } from "node:url";

const [playwright, executablePath, url, screenshots] = process.argv.slice(2);
const { chromium } = await import(pathToFileURL(playwright));

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ viewport: { width: 1360, height: 720 } });
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));
page.on("request", (request) => request.url().startsWith(url) || problems.push(`fetched ${request.url()}`));

const panel = page.getByRole("complementary");
const column = (name) => page.getByRole("region", { name, exact: true });
const card = (columnName, title) => column(columnName).getByRole("listitem").filter({ hasText: title });
const tab = (name) => panel.getByRole("navigation", { name: "Views" }).getByRole("link", { name });
const press = (name) => page.getByRole("button", { name, exact: true }).click();
const shoot = (name) => page.screenshot({ path: `${screenshots}/${name}.png`, animations: "disabled" });

try {
  await page.goto(url);
  await card("Todo", "stray dashes").waitFor();
  await shoot("first");

  // A dragged card is worked on, and its log can be read while the job runs.
  await card("Todo", "stray dashes").dragTo(column("In Progress"));
  await card("In Progress", "stray dashes").locator(".pill.running").waitFor();
  assert.ok(await panel.isHidden(), "a drag is not a click");
  await card("In Progress", "stray dashes").click();
  await tab("Log").click();
  await panel.getByRole("log").getByText("FAIL  slug").first().waitFor();
  await panel.getByRole("button", { name: "Cancel run" }).waitFor();
  await shoot("log");

  // The record comes back and the card moves on.
  await card("Review", "stray dashes").waitFor();
  await tab("Comments").click();
  await panel.locator("article.pass").getByText("5 passed, 0 failed").waitFor();
  assert.doesNotMatch(await panel.innerText(), /<!--|<details|<sub/);
  await shoot("record");
  await panel.locator("article.pass a[href*=commit]").click();
  await panel.locator("summary").getByText("commands/slug.sh").waitFor();

  // The keyboard moves a card, and only on the drop.
  await card("Todo", "counts words").getByRole("link").focus();
  for (const key of ["Space", "ArrowRight", "ArrowRight", "ArrowLeft", "Space"]) await page.keyboard.press(key);
  await card("In Progress", "counts words").locator(".pill.running").waitFor();

  // The pull request's own address shows its diff; merging it finishes the card.
  await page.goto(new URL(await tab("Pull request").getAttribute("href"), url).href);
  await panel.locator(".diff-add").getByText("slug|Hello, World!|hello-world").waitFor();
  await shoot("board");
  await page.emulateMedia({ colorScheme: "dark" });
  await shoot("dark");
  await press("Merge");
  await card("Done", "stray dashes").getByText("closed").waitFor();

  // Requested changes send a card back to work.
  await card("Review", "counts words").getByRole("link", { name: /^PR/ }).click();
  await panel.getByRole("heading", { name: "counts words" }).waitFor();
  await panel.getByRole("textbox").fill("Count hyphenated words as two.");
  await press("Request changes");
  await card("In Progress", "counts words").waitFor();

  // What a person types stays text.
  const title = "Say <b>hello</b>";
  await press("Add a card to Todo");
  await page.getByLabel("Title").fill(title);
  await press("Add card");
  await card("Todo", title).click();
  await panel.getByRole("heading", { name: title }).waitFor();
  await panel.getByRole("textbox").fill("**Soon**, please <img src=x>");
  await press("Comment");
  await panel.locator("article strong").getByText("Soon").waitFor();
  await panel.locator("article").getByText("<img src=x>").waitFor();

  // On a phone nothing spills sideways, and the panel's list moves the card.
  await page.emulateMedia({ colorScheme: "light" });
  await page.setViewportSize({ width: 375, height: 720 });
  await panel.getByLabel("Column").selectOption("In Progress");
  await tab("Pull request").click();
  await panel.locator(".diff-add").getByText(title).first().waitFor();
  await shoot("phone-panel");
  assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375);
  await page.keyboard.press("Escape");
  await card("Review", title).waitFor();
  await shoot("phone");

  assert.deepEqual(problems, []);
} catch (error) {
  await shoot("failure");
  console.error(problems);
  throw error;
} finally {
  await browser.close();
}
