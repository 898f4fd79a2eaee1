import { truncate } from "../base/text.ts";

const HIDDEN = "***";

const SECRET_WORD =
  "pass(?:word|wd|phrase)|pwd|secret|token|credentials?|signature|authorization|user[._-]?info|jaas[._-]config|" +
  "(?:api|access|account|private|secret|license|routing|signing|encryption|auth)[._-]?key(?:[._-]?id)?|" +
  "account\\.key\\.[\\w.-]{1,120}|keystore\\.key|connection[._-]?string|(?<![a-z])(?:sig|sas|pass)";
const SECRET_KEY = new RegExp(`(?:${SECRET_WORD})$`, "i");

// A quote may be escaped, since errors are often JSON inside JSON. An unclosed one hides the rest of its line.
const QUOTED = String.raw`(?<quote>\\{0,7}["'])(?:(?!\k<quote>)\\{0,8}[^\\\n]){0,4096}`;
// It ends where the next key of a URL's query or of a property list begins.
const BARE = String.raw`(?![\w.$]{1,200}(?:Exception|Error)\b|[{[]|null\b|true\b|false\b)(?:(?![&;,][\w.-]{1,64}=)[^\s"'\\]){1,4096}`;
const SCHEME = "(?:(?:Bearer|Basic|Digest|Negotiate|Token) )?";
const ASSIGNMENT = new RegExp(
  String.raw`(?<key>(?:${SECRET_WORD})(?:\\{0,7}["'])?[ \t]{0,8}(?:=>|[=:])[ \t]{0,8}${SCHEME})(?:${QUOTED}|${BARE})`,
  "gi",
);
const FLAG = new RegExp(String.raw`(?<key>--[\w.-]{0,64}(?:${SECRET_WORD}),? {1,8})(?!--)(?:${QUOTED}|${BARE})`, "gi");

/** Every repeat is bounded, or ends its pattern, so the time is linear in the text. */
const PATTERNS: readonly [RegExp, string][] = [
  [/(-----BEGIN [A-Z ]{0,30}PRIVATE KEY-----)(?:[\w+/=\s]|\\{1,4}[nr]){1,16384}/g, `$1${HIDDEN}`],
  // user:password@, but not host:port/image@digest.
  [/(:\/\/)[^\s/:@"']{0,256}:(?!\d{1,5}[/,])[^\s"']{1,256}@/g, `$1${HIDDEN}@`],
  // Other schemes put a container or an actor system before the @.
  [/(https?:\/\/)[^\s/:@"']{1,256}@/gi, `$1${HIDDEN}@`],
  [/(jdbc:oracle:\w{1,8}:)[^\s/@]{1,128}\/[^\s@]{1,128}@/gi, `$1${HIDDEN}@`],
  [/(hooks\.slack\.com\/\w{1,16}\/)[\w/]+/g, `$1${HIDDEN}`],
  [ASSIGNMENT, `$<key>$<quote>${HIDDEN}`],
  // The operator's SpecChanged Events say "key : old -> new".
  [
    new RegExp(String.raw`((?:${SECRET_WORD}|env\S{0,64}\.value) : )\S{1,4096} -> [^\s"\\]{1,4096}`, "gi"),
    `$1${HIDDEN} -> ${HIDDEN}`,
  ],
  [FLAG, `$<key>$<quote>${HIDDEN}`],
  [new RegExp(`(<[\\w.-]{0,64}(?:${SECRET_WORD})>)[^<\\n]{1,4096}(?=</)`, "gi"), `$1${HIDDEN}`],
  [/\b(Bearer )[\w.~+/=-]{8,}/gi, `$1${HIDDEN}`],
  [/(?<![\w-])eyJ[\w-]{8,4096}\.[\w.-]+/g, HIDDEN],
  [/\b(?:(?:AKIA|ASIA)[A-Z0-9]{16}\b|(?:AIza|ya29\.|gh[pousr]_|github_pat_|glpat-|xox[abprs]-)[\w.-]{16,})/g, HIDDEN],
];

/** Hides the credentials in a text of any length. */
export const redact = (text: string): string =>
  PATTERNS.reduce((rest, [pattern, replacement]) => rest.replace(pattern, replacement), text);

/** Whether a setting, variable or flag of this name holds a credential. */
export const isSecretKey = (key: string): boolean => SECRET_KEY.test(key.slice(-200));

/** Enough beyond the cut to recognise a credential that the cut would split. */
const MARGIN = 1024;

/** Text from a cluster, fit to show and to keep: redacted, bounded, and a copy, as a slice keeps its parent alive. */
export const excerpt = (text: string, length = 400): string =>
  Buffer.from(truncate(redact(text.slice(0, length + MARGIN)), length)).toString();
