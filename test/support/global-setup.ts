import { ALL_PROGRAMS, installPrograms, withSetupErrors } from "../../tools/lab/programs.ts";

// Installed once here, so that parallel test files do not race to do it.
export default () => withSetupErrors(() => installPrograms(ALL_PROGRAMS));
