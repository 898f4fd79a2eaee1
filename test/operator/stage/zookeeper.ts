import { mkdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { freePort } from "../../../tools/lab/processes.ts";
import { isListening, JvmService } from "./jvm-service.ts";

// Flink's distribution holds a whole ZooKeeper server, which its own zookeeper.sh starts.
const MAIN_CLASS = "org.apache.flink.shaded.zookeeper3.org.apache.zookeeper.server.ZooKeeperServerMain";

/** One real ZooKeeper server on loopback. */
export class ZooKeeper extends JvmService {
  constructor(plane, network, flink) {
    super(plane, network, "zookeeper", flink.classpath);
  }

  get quorum() {
    return `127.0.0.1:${this.port}`;
  }

  async start() {
    this.port ??= await freePort();
    mkdirSync(join(this.folder, "data"), { recursive: true });
    const settings = [
      "dataDir=data",
      "clientPortAddress=127.0.0.1",
      `clientPort=${this.port}`,
      "maxSessionTimeout=60000",
      "admin.enableServer=false",
    ];
    writeFileSync(join(this.folder, "zoo.cfg"), settings.join("\n"));
    await this.launch([MAIN_CLASS, "zoo.cfg"], {}, () => isListening(this.port));
  }

  /** As when its volume is lost. */
  async restartEmpty() {
    await this.stop();
    rmSync(join(this.folder, "data"), { recursive: true });
    await this.start();
  }
}
