import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { isStorageFailure, NoStorageAccess } from "../../src/flink/checkpoint.ts";
import { CheckpointStorage } from "../../src/observe/storage/checkpoint-storage.ts";
import { proxyTo, startAzure, startGcs, startS3 } from "../../tools/lab/object-stores.ts";
import { SetupError } from "../../tools/lab/programs.ts";
import { remediator } from "../../tools/lab/remediator.ts";
import { fileWith } from "../input/scratch.ts";
import { METADATA } from "./metadata.ts";

const FILES = {
  "ckpt/job/chk-9/_metadata": METADATA,
  "ckpt/job/chk-10/_metadata": METADATA,
  "ckpt/job/chk-11/part": Buffer.from("unfinished"),
  "ckpt/job/chk-12/_metadata": Buffer.from("I"),
  "ckpt/job/chk-13/_metadata": Buffer.from("not Flink's"),
  "ckpt/job/chk-14-copy/_metadata": METADATA,
  "ckpt/job/shared/file": METADATA,
  "ckpt/job2/chk-99/_metadata": METADATA,
  "ckpt-other/job/chk-1/_metadata": METADATA,
};

// The GCS emulator gives every listing in one page, and takes no empty file.
describe.each([
  { name: "S3", start: startS3, pageToken: "continuation-token=" },
  { name: "Azure", start: startAzure, pageToken: "marker=", isOptional: true },
  { name: "GCS", start: startGcs, isOptional: true },
])("$name", ({ start, pageToken, isOptional }) => {
  let store;
  let absence;
  beforeAll(async () => {
    store = await start().catch((error) => {
      if (!isOptional || !(error instanceof SetupError)) throw error;
      absence = error.message;
    });
    for (const [key, body] of Object.entries(store ? FILES : {})) await store.put(key, body);
  }, 400_000);
  beforeEach(({ skip }) => skip(absence !== undefined, absence));
  afterEach(() => vi.unstubAllEnvs());
  afterAll(() => store?.stop());

  async function open({
    env = store.env,
    url = `${store.url}/ckpt`,
    intercept,
    timeoutMs = 60_000,
    pageSize = 1000,
  } = {}) {
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    const { endpoint, requests, stop } = await proxyTo(store.endpoint, intercept);
    onTestFinished(stop);
    return {
      storage: new CheckpointStorage([{ url, endpoint }], { timeoutMs, pageSize }),
      requests,
      folder: `${url}/job`,
    };
  }

  test("finds complete checkpoints by number, and only reads", async () => {
    const { storage, requests, folder } = await open();
    const found = await storage.checkpointsIn(folder);
    expect(found).toMatchObject([{ path: `${folder}/chk-10` }, { path: `${folder}/chk-9` }]);
    expect(Math.abs(found[0].completedAt - Date.now())).toBeLessThan(600_000);
    expect(await storage.checkpointAt(`${folder}/chk-9/_metadata`)).toEqual(found[1]);
    expect(await storage.checkpointAt(`${folder}/chk-11`)).toBeUndefined();
    expect(await storage.checkpointsIn(`${folder}-without-any`)).toEqual([]);
    expect(await storage.test(folder)).toBeUndefined();
    expect(new Set(requests.map(({ method }) => method))).toEqual(new Set(["GET"]));
  });

  test("the built command loads the SDK, and tells a right key from a wrong one", async () => {
    const file = fileWith(JSON.stringify({ storage: [{ url: `${store.url}/ckpt`, endpoint: store.endpoint }] }));
    const validate = (env) => remediator(["validate", file, "--test-storage"], { env });
    expect(await validate(store.env)).toMatchObject({ code: 0, stderr: "" });
    const refused = await validate(store.wrongEnv);
    expect([refused.code > 0, refused.stdout + refused.stderr]).toEqual([
      true,
      expect.stringContaining("cannot be read"),
    ]);
  });

  test("sends nothing for a path outside its URL", async () => {
    const { storage, requests } = await open();
    for (const path of ["ckpt-other/job", "ckpt/../ckpt-other/job", "ckpt/%2e%2e/ckpt-other/job", ""])
      expect(await storage.checkpointsIn(`${store.url}/${path}`)).toBeInstanceOf(NoStorageAccess);
    expect(requests).toEqual([]);
  });

  test.for([
    ["a wrong key", () => ({ env: store.wrongEnv })],
    ["a bucket that does not exist", () => ({ url: `${store.url.replace("state", "absent")}/ckpt` })],
    ["a proxy's login page", () => ({ intercept: (_, response) => response.end("<html><body>Sign in</body></html>") })],
    ["a server that hangs", () => ({ intercept: () => true, timeoutMs: 500 })],
  ])("%s is unknown, never empty", async ([, options]) => {
    const { storage, folder } = await open(options());
    for (const answer of [
      await storage.checkpointsIn(folder),
      await storage.checkpointAt(`${folder}/chk-9`),
      await storage.test(folder),
    ])
      expect(answer).toSatisfy(isStorageFailure);
  });

  test("one file that cannot be read does not make an older checkpoint the newest", async () => {
    const { storage, folder } = await open({
      intercept: ({ url }, response) => url.includes("chk-10") && response.writeHead(403).end(),
    });
    expect(await storage.checkpointsIn(folder)).toSatisfy(isStorageFailure);
  });

  test.runIf(pageToken)("reads a listing to its last page, and half of one is unknown", async () => {
    const whole = await open({ pageSize: 2 });
    expect(await whole.storage.checkpointsIn(whole.folder)).toHaveLength(2);
    expect(whole.requests.filter(({ path }) => path.includes(pageToken))).toHaveLength(3);

    const intercept = ({ url }, response) => url.includes(pageToken) && response.destroy();
    const cut = await open({ pageSize: 2, intercept });
    expect(await cut.storage.checkpointsIn(cut.folder)).toSatisfy(isStorageFailure);
  });

  test.runIf(pageToken)("skips an empty _metadata, and never lists what lies in shared/", async () => {
    const { storage, requests } = await open({ pageSize: 5 });
    await store.put("ckpt/big/chk-2/_metadata", Buffer.alloc(0));
    await store.put("ckpt/big/chk-1/_metadata", METADATA);
    await Promise.all(Array.from({ length: 30 }, (_, index) => store.put(`ckpt/big/shared/${index}`, METADATA)));
    const folder = `${store.url}/ckpt/big`;
    expect(await storage.checkpointsIn(folder)).toMatchObject([{ path: `${folder}/chk-1` }]);
    expect(requests.length).toBeLessThanOrEqual(4);
  });
});
