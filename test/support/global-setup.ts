import { alertmanagerProgram } from "../../tools/lab/alertmanager.ts";
import { chromiumPath } from "../../tools/lab/browser.ts";
import { ALL_PROGRAMS, installPrograms, promtool, SetupError, withSetupErrors } from "../../tools/lab/programs.ts";

/** Only a few tests need these, so a machine that cannot have one fails those tests alone. */
function installDebianPrograms() {
  for (const install of [chromiumPath, alertmanagerProgram, promtool]) {
    try {
      install();
    } catch (error) {
      if (!(error instanceof SetupError)) throw error;
      console.error(error.message);
    }
  }
}

// Installing inside a test would race other files for apt's lock, and block the servers that run in the test's process.
export default () =>
  withSetupErrors(() => {
    installPrograms(ALL_PROGRAMS);
    installDebianPrograms();
  });
