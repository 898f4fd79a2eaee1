import { once } from "node:events";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";

function excerpt(file, query) {
  const lines = readFileSync(file, "utf8").split(/(?<=\n)/);
  const tail = query.has("tailLines") ? lines.slice(-Number(query.get("tailLines"))) : lines;
  return Buffer.from(tail.join("")).subarray(0, Number(query.get("limitBytes") ?? Infinity));
}

/** The kubelet endpoint behind `kubectl logs`. `logFileOf(pod, previous)` is undefined where there is no such log. */
export async function serveContainerLogs(home, logFileOf) {
  const [cert, key] = ["crt", "key"].map((type) => readFileSync(join(home, `certs/apiserver.${type}`)));
  const server = createServer({ cert, key }, (request, response) => {
    // /containerLogs/NAMESPACE/POD/CONTAINER
    const { pathname, searchParams } = new URL(request.url, "https://kubelet");
    const pod = pathname.split("/")[3];
    const file = logFileOf(pod, searchParams.get("previous") === "true");
    if (file) response.end(excerpt(file, searchParams));
    else response.writeHead(400).end(`pod "${pod}" has no such container log`);
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  return server;
}
