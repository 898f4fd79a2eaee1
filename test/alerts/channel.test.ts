import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { Webhook } from "standardwebhooks";
import { describe, expect, test, vi } from "vitest";
import { noticeOf } from "../../src/notify/sinks/sink.ts";
import { fileWith } from "../input/scratch.ts";
import { SIGNING_SECRET, startReceiver, startSecureReceiver, TOKEN } from "./receiver.ts";
import { channelTo } from "./sending.ts";
import { about, general } from "./transitions.ts";

const sendTo = (fields, timeoutMs?) => channelTo(fields, timeoutMs).send(noticeOf(general("test")));

function setVariables({ onTestFinished }, variables) {
  const unset = Object.fromEntries(
    ["http_proxy", "https_proxy", "no_proxy", "NO_PROXY"].map((name) => [name, undefined]),
  );
  for (const [name, value] of Object.entries({ ...unset, ...variables })) vi.stubEnv(name, value);
  onTestFinished(() => vi.unstubAllEnvs());
}

async function startPrivateReceiver(t) {
  const [keyFile, caFile] = [fileWith(""), fileWith("")];
  const subject = ["-subj", "/CN=receiver", "-addext", "subjectAltName=IP:127.0.0.1"];
  const key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:prime256v1", "-nodes", "-keyout", keyFile];
  execFileSync("openssl", ["req", "-x509", ...key, ...subject, "-out", caFile], { stdio: "ignore" });
  return { caFile, ...(await startSecureReceiver(t, { key: readFileSync(keyFile), cert: readFileSync(caFile) })) };
}

/** Tunnels to `receiver` alone, and answers plain requests itself. */
async function startProxy(t, receiver) {
  const proxy = await startReceiver(t);
  const tunnels = [];
  proxy.server.on("connect", ({ url }, socket) => {
    tunnels.push(url);
    const upstream = connect(receiver.server.address().port, "127.0.0.1");
    socket.write("HTTP/1.1 200 OK\r\n\r\n");
    for (const each of [socket, upstream]) each.on("error", () => {});
    socket.pipe(upstream).pipe(socket);
  });
  return { ...proxy, tunnels, origin: new URL(proxy.url).origin };
}

describe("a request", () => {
  test("to a webhook is a CloudEvent whose signature holds only for its own body", async (t) => {
    const receiver = await startReceiver(t);
    const transition = about("orders", "opened", { reason: "Größe 😀 \u001b[0m" });
    await channelTo({ url: receiver.url, secretFile: fileWith(`${SIGNING_SECRET}\n`) }).send(noticeOf(transition));

    const [{ body, headers }] = receiver.requests;
    const verifier = new Webhook(SIGNING_SECRET);
    expect(headers).toMatchObject({ "content-type": "application/cloudevents+json", "webhook-id": transition.id });
    expect(verifier.verify(body, headers)).toMatchObject({
      specversion: "1.0",
      id: transition.id,
      source: "/flink-remediator/prod-eu",
      type: "flink-remediator.opened",
      subject: "FlinkDeployment/shop/orders",
      data: { reason: transition.reason },
    });
    expect(() => verifier.verify(body.replace("orders", "others"), headers)).toThrow();
  });

  test.for(["slack", "webhook", "alertmanager", "pagerduty"])(
    "to %s has a User-Agent and the configured headers",
    async (type, t) => {
      const receiver = await startReceiver(t);
      setVariables(t, { KEY: "from-env" });
      await sendTo({
        type,
        url: receiver.url.replace("//", "//ana:p%40ss@"),
        routingKeyEnv: type === "pagerduty" ? "KEY" : undefined,
        headers: { "X-Team": "data" },
        headersEnv: { "X-Key": "KEY" },
        headersFile: { "X-Token": fileWith("from-file\r\n") },
      });
      expect(receiver.requests[0].headers).toMatchObject({
        "user-agent": expect.stringMatching(/^flink-remediator\/\d/),
        authorization: `Basic ${btoa("ana:p@ss")}`,
        ...{ "x-team": "data", "x-key": "from-env", "x-token": "from-file" },
      });
    },
  );

  test.for(["", "/", "/api/v2/alerts"])("to Alertmanager under a prefix and %j goes to its API", async (suffix, t) => {
    const receiver = await startReceiver(t);
    await sendTo({ type: "alertmanager", url: receiver.url + suffix });
    expect(receiver.requests[0].path).toBe(`/services/${TOKEN}/api/v2/alerts`);
  });

  test("follows a rotated URL file", async (t) => {
    const [before, after] = [await startReceiver(t), await startReceiver(t)];
    const urlFile = fileWith(before.url);
    const channel = channelTo({ urlFile });
    writeFileSync(urlFile, after.url);
    await channel.send(noticeOf(general("test")));
    expect([before.requests.length, after.requests.length]).toEqual([0, 1]);
  });

  test("trusts a private CA only when it is given", async (t) => {
    const { url, caFile, requests } = await startPrivateReceiver(t);
    expect((await sendTo({ url })).cause).toMatch(/certificate is not trusted .*set caFile/);
    expect(await sendTo({ url, caFile })).toBeUndefined();
    expect(requests).toHaveLength(1);
  });

  test.for([
    ["", 1],
    ["127.0.0.1", 0],
  ])("goes through HTTPS_PROXY unless NO_PROXY (%j) names the host", async ([NO_PROXY, tunnels], t) => {
    const receiver = await startPrivateReceiver(t);
    const proxy = await startProxy(t, receiver);
    setVariables(t, { HTTPS_PROXY: proxy.origin, NO_PROXY });
    expect(await sendTo({ url: receiver.url, caFile: receiver.caFile })).toBeUndefined();
    expect([proxy.tunnels.length, receiver.requests.length]).toEqual([tunnels, 1]);
  });

  test("in plain HTTP is forwarded by HTTP_PROXY, with no tunnel", async (t) => {
    const receiver = await startReceiver(t);
    const proxy = await startProxy(t, receiver);
    setVariables(t, { HTTP_PROXY: proxy.origin });
    await sendTo({ url: receiver.url });
    expect(proxy.requests.map(({ path }) => path)).toEqual([receiver.url]);
  });
});

describe("a failure", () => {
  test.for([
    [[410, {}, "channel_is_archived"], "it answered 410 (channel_is_archived)"],
    [[502, { "content-type": "text/html" }, "<html>Bad Gateway</html>"], "it answered 502"],
    [[400, {}, `a\n\u001b${"b".repeat(1e6)}`], `it answered 400 (a \\u001b${"b".repeat(191)}…)`],
  ])("has the receiver's own words, bounded: %#", async ([answer, cause], t) => {
    expect((await sendTo({ url: (await startReceiver(t, answer)).url })).cause).toBe(cause);
  });

  test("holds no credential that the receiver quotes", async (t) => {
    const quote = ({ path, headers, json }) =>
      [path, encodeURIComponent(path), TOKEN, headers.host, headers.authorization.split(" ")[1], json.routing_key].join(
        " ",
      );
    const receiver = await startReceiver(t, (request) => [403, {}, quote(request)]);
    const secrets = {
      headersFile: { Authorization: fileWith("Bearer s3cr3t-value") },
      routingKeyFile: fileWith("R0UT1NG"),
    };
    const { cause } = await sendTo({ type: "pagerduty", url: receiver.url, ...secrets });
    expect(cause).toBe(`it answered 403 (${Array(6).fill("[redacted]").join(" ")})`);
  });

  test("names neither host nor path of a receiver that is silent or down", async (t) => {
    const { url, close } = await startReceiver(t, "silence");
    expect((await sendTo({ url }, 100)).cause).toBe("it gave no answer within 0.1s");
    close();
    expect((await sendTo({ url })).cause).toBe("it cannot be reached (ECONNREFUSED)");
  });

  const url = "http://127.0.0.1/";
  test.for([
    ["is not set", () => ({ urlEnv: "NO_SUCH_VARIABLE" })],
    ["cannot be read (ENOENT)", () => ({ urlFile: `http://127.0.0.1/${TOKEN}` })],
    ["is not an http or https URL", () => ({ urlFile: fileWith(TOKEN) })],
    ["must be whsec_ and base64", () => ({ url, secretFile: fileWith(`${TOKEN}!`) })],
    ["must be whsec_ and base64", () => ({ url, secretFile: fileWith("") })],
    ["must be one line", () => ({ url, headersFile: { "X-Key": fileWith(`${TOKEN}\n${TOKEN}`) } })],
    ["must be the integration key alone", () => ({ type: "pagerduty", url, routingKeyFile: fileWith(`"${TOKEN}"`) })],
    ["holds no certificate", () => ({ url, caFile: fileWith(TOKEN) })],
  ])("to read a credential that %s comes at the start, without its value", ([cause, fields]) => {
    expect(() => channelTo(fields())).toThrow(cause);
    expect(() => channelTo(fields())).not.toThrow(TOKEN);
  });
});
