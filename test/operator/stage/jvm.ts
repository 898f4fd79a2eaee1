import { mkdirSync } from "node:fs";
import { join } from "node:path";
import { ROOT } from "../../../tools/lab/programs.ts";

const OPENED =
  "lang lang.reflect io net nio text time util util.concurrent util.concurrent.atomic util.concurrent.locks";

// Flink reflects on the JDK's internals.
const MODULE_FLAGS = [
  ...OPENED.split(" ").map((name) => `--add-opens=java.base/java.${name}=ALL-UNNAMED`),
  "--add-opens=java.base/sun.nio.ch=ALL-UNNAMED",
  "--add-exports=java.base/sun.net.util=ALL-UNNAMED",
  "--add-exports=java.rmi/sun.rmi.registry=ALL-UNNAMED",
];

// These JVMs live for a minute or two, so a cheap start matters and peak speed does not.
const QUICK_START_FLAGS = [
  "-Xms128m",
  "-Xmx640m",
  "-XX:+UseSerialGC",
  "-XX:TieredStopAtLevel=1",
  "-XX:-UsePerfData",
  "-XX:+UnlockDiagnosticVMOptions",
  "-XX:-BytecodeVerificationRemote",
];

/** The arguments of `java` before the main class, for a JVM that keeps its files, `hosts` among them, in `folder`. */
export function jvmArguments(folder, classpath) {
  mkdirSync(join(folder, "tmp"), { recursive: true });
  return [
    ...MODULE_FLAGS,
    ...QUICK_START_FLAGS,
    `-Djava.io.tmpdir=${join(folder, "tmp")}`,
    `-Djdk.net.hosts.file=${join(folder, "hosts")}`,
    "-Dsun.net.inetaddr.negative.ttl=0",
    `-Dlog4j.configurationFile=${join(ROOT, "test/operator/log4j2.properties")}`,
    "-classpath",
    classpath,
  ];
}

export const asFlinkConfig = (settings) =>
  Object.entries(settings)
    .map(([key, value]) => `${key}: ${value}\n`)
    .join("");
