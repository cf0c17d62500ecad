// Plays a person's browser on the first day. Usage: node browser.mjs PLAYWRIGHT CHROMIUM SCREENSHOTS
// Each line of input is a task and its address, and gets one line in answer.
import assert from "node:assert/strict";
import { createInterface } from "node:readline";
import { pathToFileURL } from "node:url";

const [playwright, executablePath, screenshots] = process.argv.slice(2);
const { chromium } = await import(pathToFileURL(playwright));

const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
const browser = await chromium.launch({ executablePath, args });
const page = await browser.newPage({ viewport: { width: 1360, height: 720 } });
page.setDefaultTimeout(120_000);
const problems = [];
page.on("pageerror", (error) => problems.push(error.message));
page.on("console", (message) => message.type() === "error" && problems.push(message.text()));

const press = (name) => page.getByRole("button", { name }).click();
const shoot = (name) => page.screenshot({ path: `${screenshots}/${name}.png` });
const column = (name) => page.getByRole("region", { name, exact: true });
const card = (name) => column(name).getByRole("listitem").filter({ hasText: "Add a greeting" });

const tasks = {
  async create() {
    await shoot("setup");
    await press("Continue to GitHub");
    await press("Create GitHub App for");
    await press("Install");
    return page.getByRole("heading", { name: "Installed" }).innerText();
  },

  async token() {
    await press("Generate token");
    return page.locator("code").innerText();
  },

  async drag() {
    await press("Add a card to Todo");
    await page.getByLabel("Title").fill("Add a greeting");
    await press("Add card");
    await card("Todo").dragTo(column("In Progress"));
    await card("Review").getByRole("link", { name: /^PR/ }).click();
    await page.locator(".diff-add").getByText("hello 42").waitFor();
    await press(/^Merge$/);
    return card("Done").getByText("closed").innerText();
  },
};

try {
  for await (const line of createInterface({ input: process.stdin })) {
    const [task, url] = line.split(" ");
    await page.goto(url);
    const answer = await tasks[task]();
    assert.deepEqual(problems, []);
    console.log(answer);
  }
} catch (error) {
  await shoot("failure");
  console.error(problems);
  throw error;
} finally {
  await browser.close();
}
