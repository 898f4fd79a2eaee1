export { DUMP_COMMAND } from "./hints.ts";
