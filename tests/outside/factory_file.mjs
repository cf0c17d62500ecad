// Other people's readers of what `beltline check` prints. Each prints JSON.
// Usage: node factory_file.mjs schema AJV YAML SCHEMA FACTORY
//        node factory_file.mjs graph PLAYWRIGHT CHROMIUM MERMAID GRAPH
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(import.meta.url);

const readers = {
  // Where the factory breaks the schema.
  schema(ajv, yaml, schema, factory) {
    const Ajv = require(ajv);
    const validate = new Ajv({ allowUnionTypes: true }).compile(JSON.parse(readFileSync(schema, "utf8")));
    validate(require(yaml).parse(factory));
    return (validate.errors ?? []).map((error) => `${error.instancePath} ${error.message}`);
  },

  // The text in each box that Mermaid draws, and the number of arrows.
  async graph(playwright, executablePath, mermaid, graph) {
    const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
    const browser = await require(playwright).chromium.launch({ executablePath, args });
    try {
      const page = await browser.newPage({ offline: true });
      await page.addScriptTag({ path: mermaid });
      await page.evaluate(async (text) => {
        document.body.innerHTML = (await window.mermaid.render("drawing", text)).svg;
      }, graph);
      const boxes = await page.locator(".node .nodeLabel").allInnerTexts();
      return { boxes, arrows: await page.locator("path.flowchart-link").count() };
    } finally {
      await browser.close();
    }
  },
};

const [reader, ...rest] = process.argv.slice(2);
console.log(JSON.stringify(await readers[reader](...rest)));
