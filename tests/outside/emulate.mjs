// Serves emulate's GitHub on a free loopback port and prints its address.
// Usage: node emulate.mjs EMULATE_API SEED

const [api, seed] = process.argv.slice(2);
const { createEmulator } = await import(api);
const { url } = await createEmulator({ service: "github", port: 0, hostname: "127.0.0.1", seed: JSON.parse(seed) });
console.log(url);
