import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;

function describePackage(folder) {
  const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
  const texts = readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && /^(licen[cs]e|copying|notice)/i.test(entry.name))
    .map((entry) => readFileSync(join(folder, entry.name), "utf8").trim());
  if (texts.length === 0) texts.push("The package ships no licence text.");
  return [`${name} ${version} (${license ?? "see the text"})`, ...texts].join("\n\n");
}

/** The licence and notice texts of every package that has code in these esbuild results. */
export function bundledLicences(results) {
  const folders = results
    .flatMap(({ metafile }) => Object.values(metafile.outputs))
    .flatMap(({ inputs }) => Object.keys(inputs))
    .flatMap((path) => PACKAGE_FOLDER.exec(path) ?? []);
  const sections = new Set([...new Set(folders)].map(describePackage).sort());
  return `${["flink-remediator bundles these libraries.", ...sections].join(`\n\n${"-".repeat(80)}\n`)}\n`;
}
