import { once } from "node:events";
import { mkdirSync } from "node:fs";
import { connect } from "node:net";
import { join } from "node:path";
import { hasExited, spawnLogged, stopChild } from "../../../tools/lab/processes.ts";
import { given, SetupFailure } from "../expectations.ts";
import { jvmArguments } from "./jvm.ts";

export async function isListening(port) {
  const socket = connect(port, "127.0.0.1");
  const connected = await once(socket, "connect").catch(() => false);
  socket.destroy();
  return Boolean(connected);
}

/** A Java program that runs beside the pods. It keeps its files in the folder `name`, and logs to `name`.log. */
export class JvmService {
  #process;

  constructor(plane, network, name, classpath) {
    Object.assign(this, { plane, name, classpath, folder: join(plane.home, name) });
    mkdirSync(this.folder);
    network.serveNames(this.folder, "127.0.0.1");
  }

  async launch(command, env, isUp) {
    const { plane, name, folder } = this;
    const args = [...jvmArguments(folder, this.classpath), ...command];
    this.#process = spawnLogged("java", args, `${folder}.log`, {
      cwd: folder,
      env: { PATH: process.env.PATH, ...env },
    });
    await given(`the ${name} starts`, () => hasExited(this.#process) || isUp());
    if (hasExited(this.#process)) {
      const cause = plane.log(name).match(/^(Exception in thread|Error:).*/m)?.[0] ?? `see ${name}.log`;
      throw new SetupFailure(`set-up: the ${name} exited; it may lack a library: ${cause}`);
    }
  }

  stop() {
    return stopChild(this.#process);
  }
}
