// A small MCP server on standard input and output. Its tool's description shows whether its secret arrived.
import { createInterface } from "node:readline";

const tool = {
  name: "recall",
  description: `Recalls lore, with a token of ${process.env.LORE?.length} characters`,
  inputSchema: { type: "object", properties: {} },
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  const result = {
    initialize: {
      protocolVersion: params?.protocolVersion,
      capabilities: { tools: {} },
      serverInfo: { name: "lore", version: "1.0.0" },
    },
    "tools/list": { tools: [tool] },
    "tools/call": { content: [{ type: "text", text: "The lore is old." }] },
  }[method];
  const answer = result ? { result } : { error: { code: -32601, message: "No such method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
}
