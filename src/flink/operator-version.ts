export interface Version {
  major: number;
  minor: number;
}

export function parseVersion(text: string): Version | undefined {
  const [, major, minor] = /^v?(\d+)\.(\d+)(?:$|[.+-])/.exec(text) ?? [];
  return major === undefined ? undefined : { major: Number(major), minor: Number(minor) };
}

export const formatVersion = ({ major, minor }: Version): string => `${major}.${minor}`;

export const isBefore = (a: Version, b: Version): boolean => (a.major - b.major || a.minor - b.minor) < 0;

/** With several operators we cannot tell which one runs a resource, so they must agree. */
export function agreedVersion(operators: Iterable<{ version: Version | undefined }>): Version | undefined {
  const versions = [...operators].map(({ version }) => version);
  const distinct = new Set(versions.map((version) => version && formatVersion(version)));
  return distinct.size === 1 ? versions[0] : undefined;
}
