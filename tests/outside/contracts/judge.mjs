// Judges REST exchanges or webhooks by GitHub's published descriptions, with ajv.
// Usage: node judge.mjs NODE_MODULES rest|webhooks < items.json. Prints each distinct finding in a JSON array.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const [modules, kind] = process.argv.slice(2);
const load = createRequire(`${modules}/`);
const description = load(`@octokit/${kind === "rest" ? "openapi" : "openapi-webhooks"}/generated/api.github.com.json`);
const { schemas, parameters } = description.components;

const BOT_ADDRESS = {
  "a commit's address must be an `email`, and a bot's has brackets": {
    shows: () =>
      JSON.stringify(load("@octokit/webhooks-examples")).includes("[bot]@users.noreply.github.com") &&
      commitEmails().every(({ format }) => format === "email"),
    mend() {
      for (const email of commitEmails()) {
        delete email.format;
        email.anyOf = [{ format: "email" }, { pattern: String.raw`^\d+\+[\w-]+\[bot\]@users\.noreply\.github\.com$` }];
      }
    },
  },
};

/** Faults in the descriptions themselves. Each is mended only while `shows` still proves it. */
const FAULTS = {
  rest: {
    ...BOT_ADDRESS,
    "an installation's account must be a user and an enterprise at once": {
      // GitHub's own example breaks it.
      shows: () =>
        !description.components.examples["base-installation"].value.account.slug &&
        schemas.enterprise.required.includes("slug") &&
        schemas.installation.properties.account.allOf,
      mend() {
        const { allOf, ...rest } = schemas.installation.properties.account;
        schemas.installation.properties.account = { ...rest, anyOf: allOf };
      },
    },
    "the `created` filter is a range in words and one time in its schema": {
      shows: () => parameters.created.description.includes("range") && parameters.created.schema.format === "date-time",
      mend() {
        const time = String.raw`\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(Z|[+-]\d\d:\d\d)`;
        parameters.created.schema = { type: "string", pattern: `^${time}(\\.\\.${time})?$` };
      },
    },
    "a run's attempt has no 404, though that attempt's jobs have one": {
      shows: () => !attemptAnswers("")[404] && attemptAnswers("/jobs")[404],
      mend() {
        attemptAnswers("")[404] = attemptAnswers("/jobs")[404];
      },
    },
  },
  webhooks: {
    ...BOT_ADDRESS,
    "a null `field_value.from` or `to` is allowed by its type but not by its oneOf": {
      shows: () =>
        fieldValues().every(
          ({ type, oneOf }) => type.includes("null") && !oneOf.some((it) => resolved(it).type.includes("null")),
        ),
      mend() {
        for (const value of fieldValues()) value.oneOf.push({ type: "null" });
      },
    },
  },
};

function attemptAnswers(rest) {
  return description.paths[`/repos/{owner}/{repo}/actions/runs/{run_id}/attempts/{attempt_number}${rest}`].get
    .responses;
}

function commitSchemas() {
  if (kind === "rest") return [resolved(schemas["workflow-run"].properties.head_commit)];
  const { commits, head_commit } = schemas["webhook-push"].properties;
  const ofRun = (action) => schemas[`webhook-workflow-run-${action}`].properties.workflow_run.properties.head_commit;
  const ofStatus = schemas["webhook-status"].properties.commit.properties.commit;
  return [commits.items, head_commit, ofStatus, ...["requested", "in-progress", "completed"].map(ofRun)];
}

function commitEmails() {
  const people = commitSchemas().flatMap(({ properties }) => [properties.author, properties.committer]);
  return people.map((person) => (person.allOf?.[0] ?? person).properties.email);
}

function fieldValues() {
  const [change] = schemas["webhook-projects-v2-item-edited"].properties.changes.oneOf;
  const { from, to } = change.properties.field_value.properties;
  return [from, to];
}

function resolved(node) {
  const path = node?.$ref?.split("/").slice(1);
  return path ? resolved(path.reduce((parent, key) => parent[key], description)) : node;
}

/** JSON Schema has no `nullable`, which is OpenAPI 3.0's word. */
function standard(node) {
  if (Array.isArray(node)) return node.map(standard);
  if (node === null || typeof node !== "object") return node;
  const entries = Object.entries(node).filter(([key, value]) => key !== "nullable" || typeof value !== "boolean");
  const schema = Object.fromEntries(entries.map(([key, value]) => [key, standard(value)]));
  // biome-ignore lint/suspicious/noThenProperty: JSON Schema's keyword
  return node.nullable === true ? { if: { type: "null" }, then: true, else: schema } : schema;
}

for (const [name, fault] of Object.entries(FAULTS[kind])) {
  if (!fault.shows()) throw new Error(`The description no longer has this fault, so remove it here: ${name}`);
  fault.mend();
}

const Ajv = load("ajv/dist/2020");
const options = { strict: false, allErrors: true, validateSchema: false, inlineRefs: false, logger: false };
const ajv = load("ajv-formats")(new Ajv({ ...options, code: { optimize: false } }));
for (const [name, schema] of Object.entries(schemas)) ajv.addSchema(linked(schema), name);

function linked(schema) {
  return JSON.parse(JSON.stringify(standard(schema)).replaceAll('"#/components/schemas/', '"'));
}

const validators = new Map();

function breaches(what, schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(linked(schema)));
  const validate = validators.get(schema);
  const errors = validate(value) ? [] : validate.errors.filter((error) => error.keyword !== "if");
  return errors.map((error) => `${what}${error.instancePath} ${error.message}`);
}

/** The most literal route first, so that `issues/comments` is not taken for an issue's number. */
const routes = Object.entries(description.paths ?? {})
  .flatMap(([path, methods]) => Object.entries(methods).map(([method, operation]) => ({ path, method, operation })))
  .map((route) => {
    const parameters = (route.operation.parameters ?? []).map(resolved);
    const group = (_, name) =>
      `(?<${name.replaceAll("-", "_")}>${parameters.find((it) => it.name === name)?.["x-multi-segment"] ? ".+" : "[^/]+"})`;
    return { ...route, parameters, pattern: new RegExp(`^${route.path.replace(/\{(.+?)\}/g, group)}$`) };
  })
  .sort((a, b) => a.path.split("{").length - b.path.split("{").length || b.path.length - a.path.length);

function parameterBreaches({ parameters, pattern }, url) {
  const inPath = Object.entries(url.pathname.match(pattern).groups ?? {});
  const given = [
    ...inPath.map(([name, text]) => ["path", name, decodeURIComponent(text)]),
    ...[...url.searchParams].map(([name, text]) => ["query", name, text]),
  ];
  const missing = parameters.filter((it) => it.in === "query" && it.required && !url.searchParams.has(it.name));
  const wrong = given.flatMap(([place, name, text]) => {
    const schema = parameters.find((it) => it.in === place && it.name.replaceAll("-", "_") === name)?.schema;
    if (!schema) return [`parameter ${name} is not described`];
    const value = ["integer", "number", "boolean"].includes(resolved(schema).type) ? parsed(text) : text;
    return breaches(`parameter ${name}`, schema, value);
  });
  return [...missing.map((it) => `parameter ${it.name} is missing`), ...wrong];
}

function parsed(text) {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function requestBreaches(operation, text) {
  const body = resolved(operation.requestBody);
  if (!text) return body?.required ? ["request has no body"] : [];
  if (!body) return ["request has a body, and none is described"];
  const [{ schema }, value] = [body.content["application/json"], parsed(text)];
  // GitHub ignores a key that it does not know, so a misspelt one would silently do nothing.
  const { properties } = resolved(schema);
  const unknown = properties ? Object.keys(value).filter((key) => !(key in properties)) : [];
  return [...breaches("request", schema, value), ...unknown.map((key) => `request/${key} is not described`)];
}

function answerBreaches(operation, status, text) {
  const response = resolved(operation.responses[status]);
  // Any GET can be conditional, and few operations say so.
  if (status === 304) return text ? ["answer 304 has a body"] : [];
  if (!response) return [`status ${status} is not described`];
  const schema = response.content?.["application/json"]?.schema;
  if (schema) return breaches("answer", schema, parsed(text));
  return text && status < 400 ? [`answer ${status} has a body, and none is described`] : [];
}

const judges = {
  rest({ method, address, request, status, answer }) {
    const url = new URL(address, "http://sandbox.localhost");
    const route = routes.find((it) => it.method === method.toLowerCase() && it.pattern.test(url.pathname));
    if (!route) return [`${method} ${url.pathname}: no such route`];
    const { operation } = route;
    return [
      ...parameterBreaches(route, url),
      ...requestBreaches(operation, request),
      ...answerBreaches(operation, status, answer),
    ].map((finding) => `${operation.operationId}: ${finding}`);
  },

  webhooks({ event, payload }) {
    const name = [event, payload.action].filter(Boolean).join("-").replaceAll("_", "-");
    const schema = description.webhooks[name]?.post.requestBody.content["application/json"].schema;
    return schema ? breaches(`${name}: payload`, schema, payload) : [`${name}: no such webhook`];
  },
};

const findings = JSON.parse(readFileSync(0, "utf8")).flatMap(judges[kind]);
console.log(JSON.stringify([...new Set(findings)]));
