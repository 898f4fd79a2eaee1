import { once } from "node:events";
import { createServer } from "node:http";
import { createServer as createSecureServer } from "node:https";
import { text } from "node:stream/consumers";

export const TOKEN = "T0PSECRETtoken";
export const SIGNING_KEY = Buffer.from("thirty-two bytes of signing key!").toString("base64");
export const SIGNING_SECRET = `whsec_${SIGNING_KEY}`;

/** A status, a status with headers and a body, no answer at all, a cut connection, or a function of the request. */
type Answer = number | [number, Record<string, string>, string?] | "silence" | "cut" | ((request) => Answer);

/** A loopback server that gives its answers in turn, and then repeats the last. Its URL holds a credential. */
export const startReceiver = (t, ...answers: Answer[]) => listen(t, createServer(), "http", answers);

export const startSecureReceiver = (t, keyPair) => listen(t, createSecureServer(keyPair), "https", []);

async function listen({ onTestFinished }, server, scheme, answers) {
  const requests = [];
  server.on("request", async (request, response) => {
    const body = await text(request).catch(() => undefined);
    if (body === undefined) return;
    const seen = { at: Date.now(), path: request.url, headers: request.headers, body, json: JSON.parse(body) };
    const next = answers[requests.length] ?? answers.at(-1) ?? 200;
    requests.push(seen);
    const answer = typeof next === "function" ? await next(seen) : next;
    const [status, headers, reply = `you asked for ${request.url}`] = [answer].flat();
    seen.status = status;
    if (answer === "cut") request.socket.destroy();
    else if (answer !== "silence") response.writeHead(status, headers).end(reply);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const close = () => server.close().closeAllConnections();
  onTestFinished(close);
  return {
    url: `${scheme}://127.0.0.1:${server.address().port}/services/${TOKEN}`,
    server,
    requests,
    close,
    messages: () => requests.map(({ json }) => json),
    accepted: () => requests.filter(({ status }) => status < 300).map(({ json }) => json),
  };
}

export const textObjectsOf = ({ blocks }) => blocks.flatMap(({ text, elements }) => elements ?? text);

/** All that a reader of a Slack message sees. */
export const shown = (message): string =>
  textObjectsOf(message)
    .map(({ text }) => text)
    .join("\n");

export const headerOf = ({ blocks }): string => blocks[0].text.text;
