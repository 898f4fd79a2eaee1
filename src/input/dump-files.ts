export { readDumps } from "./parse.ts";
