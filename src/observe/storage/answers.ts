import { Fields } from "../../base/fields.ts";
import { type Checkpoint, isStoragePath, NoStorageAccess, normalizePath } from "../../flink/checkpoint.ts";
import { excerpt } from "../../flink/redact.ts";
import { isUnknown, type OrUnknown, Unknown } from "../../flink/unknown.ts";

export const ANSWER_KIND = "CheckpointStorageAnswer";

/** Whether storage was asked what a folder holds, or whether one path is a checkpoint. */
export type Question = "list" | "check";

export const answerName = (question: Question, path: string): string => `${question} ${normalizePath(path)}`;

/** What storage said, as an object for a saved scan. Undefined when it was not asked. */
export function writeAnswer(
  question: Question,
  path: string,
  answer: OrUnknown<Checkpoint[] | Checkpoint | undefined>,
): Record<string, unknown> | undefined {
  if (answer instanceof NoStorageAccess) return undefined;
  const content = isUnknown(answer) ? { error: answer.why } : { checkpoints: [answer ?? []].flat() };
  return {
    apiVersion: "flink-remediator.io/v1alpha1",
    kind: ANSWER_KIND,
    metadata: { name: answerName(question, path) },
    ...content,
  };
}

export function readAnswer(object: unknown): [name: string, answer: OrUnknown<Checkpoint[]>] {
  const saved = new Fields(object);
  const error = saved.text("error");
  const checkpoints = saved
    .list("checkpoints")
    .map((each) => ({ path: each.requiredText("path"), completedAt: each.number("completedAt") ?? 0 }))
    .filter(({ path, completedAt }) => isStoragePath(path) && !Number.isNaN(new Date(completedAt).getTime()));
  return [saved.at("metadata").requiredText("name"), error ? new Unknown(excerpt(error, 1500)) : checkpoints];
}
