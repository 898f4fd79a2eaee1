import { describe, expect, it } from "vitest";
import { excerpt, isSecretKey, redact } from "../../src/flink/redact.ts";
import { exceptionChain, quoteChain, rootCause } from "../../src/flink/root-cause.ts";

const SECRET = "hunter2Zq9";

describe("redact", () => {
  it.each([
    `jdbc:postgresql://app:${SECRET}@db:5432/orders`,
    `s3://key:ab/${SECRET}@bucket/path`,
    `amqp://user:p@${SECRET}@broker`,
    `https://${SECRET}@git.example.com/repo`,
    `jdbc:oracle:thin:scott/${SECRET}@db:1521`,
    `jdbc:mysql://db/orders?user=app&password=${SECRET}&ssl=true`,
    `jdbc:sqlserver://db;user=app;password=a;${SECRET};encrypt=true`,
    `PlainLoginModule required username="app" password="two words ${SECRET}";`,
    `'properties.ssl.key.password' = '${SECRET}'`,
    `{"client_secret": "a\\"${SECRET}"}`,
    `s3.secret-key: ${SECRET}`,
    `AWS_SECRET_ACCESS_KEY=${SECRET}`,
    `fs.azure.account.key.acct.blob.core.windows.net: ${SECRET}`,
    `https://acct.blob.core.windows.net/c?sv=2020&sig=${SECRET}`,
    `basic.auth.user.info=app:${SECRET}`,
    `Authorization: Basic ${SECRET}`,
    `sent Bearer ${SECRET}`,
    `args [--db-password, ${SECRET}]`,
    `<password>${SECRET}</password>`,
    `eyJhbGciOiJIUzI1NiJ9.${SECRET}.c2ln`,
    `-----BEGIN PRIVATE KEY-----\nMIIE\n${SECRET}\n-----END PRIVATE KEY-----`,
    `Diff: Spec[flinkConfiguration.s3.secret-key : null -> ${SECRET}])`,
    `password="${SECRET}`,
  ])("hides the credential in %s, also inside JSON, which stays JSON", (text) => {
    expect(redact(text)).not.toContain(SECRET);
    expect(redact(redact(text))).toBe(redact(text));
    const inJson = redact(JSON.stringify({ message: text }));
    expect(inJson).not.toContain(SECRET);
    if (!text.endsWith(`"${SECRET}`)) expect(JSON.parse(inJson)).toHaveProperty("message");
  });

  it.each([
    'MountVolume.SetUp failed for volume "tls" : secret "kafka-tls" not found',
    "abfss://state@account.dfs.core.windows.net/checkpoints",
    "pekko.tcp://flink@10.0.0.1:6123/user/rpc/taskmanager_0",
    "docker://registry:5000/app@sha256:abc",
    "Could not get a token: java.net.ConnectException: Connection refused",
  ])("leaves %s alone", (text) => expect(redact(text)).toBe(text));

  it("keeps what stands around a credential", () => {
    expect(redact("jdbc:mysql://db/o?password=x&ssl=true failed")).toBe(
      "jdbc:mysql://db/o?password=***&ssl=true failed",
    );
    expect(redact("key AKIAIOSFODNN7EXAMPLE is unknown")).toBe("key *** is unknown");
  });

  it("hides a credential that the cut would split", () => {
    expect(excerpt(`${"x".repeat(20)} db://app:${SECRET}@host`, 36)).not.toContain("hunt");
  });

  it("knows secret keys by their ends", () => {
    expect(["s3.secret-key", "DB_PASSWORD", "properties.sasl.jaas.config"].every(isSecretKey)).toBe(true);
    expect(["secretName", "state.backend", "bypass"].some(isSecretKey)).toBe(false);
  });
});

describe("exception chains", () => {
  it.each([
    ["JSON", JSON.stringify({ message: "outer", throwableList: [{ message: "middle" }, { message: "inner\nmore" }] })],
    ["arrows", "outer -> middle -> inner"],
    ["a stack trace", "outer\n\tat a.B(C.java:1)\nCaused by: middle\n\t... 3 more\nCaused by: inner\n\tat d"],
  ])("reads %s", (_, error) => {
    expect(exceptionChain(error)).toEqual(["outer", "middle", "inner"]);
    expect(quoteChain(exceptionChain(error))).toBe("outer, caused by inner");
  });

  it("names an exception that has no message by its type", () => {
    const error = JSON.stringify({ message: "outer", throwableList: [{ type: "java.lang.NullPointerException" }] });
    expect(rootCause(error)).toBe("java.lang.NullPointerException");
  });

  it("bounds and redacts a huge error", () => {
    const error = `outer${"\n".repeat(200_000)}${"Caused by: x\n".repeat(50_000)}Caused by: password=${SECRET} ${"y".repeat(9000)}`;
    expect(rootCause(error)).toMatch(/^password=\*\*\* y{300,400}…$/);
  });
});
