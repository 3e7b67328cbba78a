// Lists the route's tools and makes some calls together, with an official TypeScript client. It prints what it got as JSON.
// Usage: ASSENT_TOKEN=... node client.mjs old|new URL CALLS
const [revision, url, calls] = process.argv.slice(2);
const timeout = 31 * 60 * 1000;
const info = { name: `typescript-${revision}`, version: "1" };
const options = { requestInit: { headers: { Authorization: `Bearer ${process.env.ASSENT_TOKEN}` } } };

let client, transport, call;
if (revision === "old") {
  const { Client } = await import("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = await import("@modelcontextprotocol/sdk/client/streamableHttp.js");
  client = new Client(info);
  transport = new StreamableHTTPClientTransport(new URL(url), options);
  // It keeps its timeout of a minute, so only the route's progress keeps a long call alive.
  call = (params) => client.callTool(params, undefined, { onprogress() {}, resetTimeoutOnProgress: true });
} else {
  const { Client, StreamableHTTPClientTransport } = await import("@modelcontextprotocol/client");
  client = new Client(info, { versionNegotiation: { mode: "auto" } });
  transport = new StreamableHTTPClientTransport(new URL(url), options);
  // It asks for no progress, so only the route's comments keep Node from dropping the connection after five minutes.
  call = (params) => client.callTool(params, { timeout });
}

await client.connect(transport);
const { tools } = await client.listTools();
const results = await Promise.all(JSON.parse(calls).map(call));
console.log(JSON.stringify({ revision: transport.protocolVersion, tools: tools.map((tool) => tool.name), results }));
await transport.terminateSession();
await client.close();
