// Teaches the pet to come when it is called: npm install, then node train.js [BEAST].

import { connect } from "@nats-io/transport-node";

const beast = process.argv[2] ?? "rex";
const connection = await connect({ servers: process.env.NATS_URL, token: process.env.NATS_TOKEN });
const actions = connection.subscribe(`neuler.action.${beast}`);

/** As a request, a stimulus is answered once it is stored. */
async function send(stimulus) {
  const body = JSON.stringify({ stimuli: [stimulus] });
  const { headers } = await connection.request(`neuler.stimulus.${beast}`, body, { timeout: 10_000 });
  if (headers?.has("Nats-Service-Error")) throw new Error(headers.get("Nats-Service-Error"));
}

let lessons = 5;
await send("call");
for await (const message of actions) {
  const { action, source, stimulus } = message.json();
  // Drives fire actions too.
  if (stimulus[0] !== "call") continue;
  const reply = action === "come" ? "praise" : "scold";
  console.log(`call -> ${action} (${source}) -> ${reply}`);
  await send(reply);
  if (--lessons === 0) break;
  await send("call");
}
await connection.close();
