import type { Writable } from "node:stream";
import winston from "winston";
import type { Log } from "../base/log.ts";
import { printable } from "../base/text.ts";

/** One JSON object a line. Nothing may call process.exit afterwards: on a slow pipe that loses the last lines. */
export function createLog(stream: Writable): Log {
  const logger = winston.createLogger({
    format: winston.format.printf(({ level, message, fields }) =>
      printable(JSON.stringify({ time: new Date().toISOString(), level, message, ...(fields as object) })),
    ),
    transports: [new winston.transports.Stream({ stream })],
  });
  const at = (level: string) => (message: string, fields?: Record<string, unknown>) =>
    void logger.log({ level, message, fields });
  return { info: at("info"), warn: at("warn"), error: at("error") };
}
