import { spawnSync } from "node:child_process";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { SetupError } from "./programs.ts";

const NAMES = ["chromium", "chromium-browser", "google-chrome", "google-chrome-stable"];
const ON_MACOS = "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome";

function findChromium() {
  const onPath = (process.env.PATH ?? "").split(delimiter).flatMap((folder) => NAMES.map((name) => join(folder, name)));
  return process.env.CHROMIUM || [...onPath, ON_MACOS].find(existsSync);
}

/** From CHROMIUM or PATH. Chromium needs dozens of system libraries, so only root can have Debian's installed. */
export function chromiumPath() {
  if (!findChromium() && process.getuid?.() === 0) {
    console.error("Installing Debian's chromium");
    const options = { stdio: "ignore", env: { ...process.env, DEBIAN_FRONTEND: "noninteractive" } };
    spawnSync("apt-get", ["update"], options);
    spawnSync("apt-get", ["install", "-y", "--no-install-recommends", "chromium", "fonts-dejavu-core"], options);
  }
  const path = findChromium();
  if (path) return path;
  throw new SetupError("The dashboard's tests need Chromium: apt-get install chromium, or set CHROMIUM to its path.");
}

/** A headless browser that can resolve no name, and so reaches nothing but loopback. */
export const launchBrowser = () =>
  chromium.launch({
    executablePath: chromiumPath(),
    args: ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
