export const [V1_10, V1_14, V1_15] = ["1.10.0", "1.14.0", "1.15.0"];
export const RELEASES = [V1_10, V1_14, V1_15];

export const FLINK_VERSIONS = ["1.20", "2.1"];

export const canRunFlink = (operator, flink) => operator !== V1_10 || flink.startsWith("1.");
