import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { spawnLogged } from "../../../tools/lab/processes.ts";
import { asFlinkConfig, jvmArguments } from "./jvm.ts";

// What the image's start scripts end up running. The scripts cost several more JVM starts for each pod.
const MAIN_CLASSES = {
  "kubernetes-jobmanager.sh kubernetes-session": "kubernetes.entrypoint.KubernetesSessionClusterEntrypoint",
  "kubernetes-jobmanager.sh kubernetes-application": "kubernetes.entrypoint.KubernetesApplicationClusterEntrypoint",
  "kubernetes-taskmanager.sh": "kubernetes.taskmanager.KubernetesTaskExecutorRunner --configDir .",
  jobmanager: "runtime.entrypoint.StandaloneSessionClusterEntrypoint --configDir .",
  "standalone-job": "container.entrypoint.StandaloneApplicationClusterEntryPoint --configDir .",
  taskmanager: "runtime.taskexecutor.TaskManagerRunner --configDir .",
};

// The start script would work these out. In native mode the JobManager passes its own.
const STANDALONE_TASKMANAGER_SIZES = {
  "taskmanager.cpu.cores": 1,
  "taskmanager.memory.framework.heap.size": "128m",
  "taskmanager.memory.framework.off-heap.size": "128m",
  "taskmanager.memory.task.heap.size": "128m",
  "taskmanager.memory.task.off-heap.size": "0m",
  "taskmanager.memory.jvm-metaspace.size": "256m",
  "taskmanager.memory.managed.size": "16m",
  "taskmanager.memory.network.min": "16m",
  "taskmanager.memory.network.max": "16m",
  "taskmanager.memory.jvm-overhead.min": "192m",
  "taskmanager.memory.jvm-overhead.max": "192m",
};

function environmentOf(pod, address) {
  const fields = { "status.podIP": address, "spec.nodeName": pod.spec.nodeName, "metadata.name": pod.metadata.name };
  const variables = pod.spec.containers[0].env ?? [];
  return Object.fromEntries(
    variables.map(({ name, value, valueFrom }) => [name, value ?? fields[valueFrom?.fieldRef?.fieldPath] ?? ""]),
  );
}

/** The main class and its arguments, as shell words. Native pods run `bash -c LINE`; standalone pods list theirs. */
function commandLineOf({ args }, environment) {
  const line = (args[0] === "bash" ? args[2] : args.join(" ")).replace(
    /\$\((\w+)\)/g,
    (reference, name) => environment[name] ?? reference,
  );
  const script = Object.keys(MAIN_CLASSES).find((start) => line.startsWith(start));
  if (!script) throw new Error(`Not a Flink command: ${line}`);
  return `org.apache.flink.${MAIN_CLASSES[script]}${line.slice(script.length)}`;
}

function writeFlinkConfig(folder, configMap, overrides) {
  const file = ["config.yaml", "flink-conf.yaml"].find((name) => name in configMap.data);
  // The pod template would be a mounted file, and nothing is mounted here.
  const settings = configMap.data[file].replaceAll("pod-template-file", "unmounted-template");
  writeFileSync(join(folder, file), `${settings}\n${asFlinkConfig(overrides)}`);
}

/** Runs a pod's Flink container as one local JVM. */
export function startContainer({ pod, configMap, address, folder, logFile, network, classpath, kubeconfig }) {
  const [container] = pod.spec.containers;
  mkdirSync(folder, { recursive: true });
  network.serveNames(folder, address);
  writeFlinkConfig(folder, configMap, {
    "rest.bind-address": address,
    "jobmanager.bind-host": address,
    "taskmanager.bind-host": address,
    "taskmanager.host": address,
    ...(container.args[0] === "taskmanager" && STANDALONE_TASKMANAGER_SIZES),
  });
  const environment = environmentOf(pod, address);
  const script = `exec java "$@" ${commandLineOf(container, environment)}`;
  return spawnLogged("sh", ["-c", script, "flink", ...jvmArguments(folder, classpath)], logFile, {
    cwd: folder,
    env: { ...environment, PATH: process.env.PATH, KUBECONFIG: kubeconfig, FLINK_CONF_DIR: folder },
  });
}
