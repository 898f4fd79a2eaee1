import { useEffect, useState } from "preact/hooks";
import { SECOND } from "../../base/duration.ts";

const POLL_EVERY = 2 * SECOND;
const POLL_TIMEOUT = 15 * SECOND;

interface Polled<T> {
  /** The last answer, which stays while the server is out of reach. */
  data: T | undefined;
  isLost: boolean;
}

export function usePolled<T>(url: string): Polled<T> {
  const [polled, setPolled] = useState<Polled<T>>({ data: undefined, isLost: false });
  useEffect(() => {
    let isWanted = true;
    let etag = "";
    const poll = async (): Promise<void> => {
      if (!isWanted) return;
      try {
        const options = { headers: { "if-none-match": etag }, signal: AbortSignal.timeout(POLL_TIMEOUT) };
        const response = await fetch(url, options);
        const fresh = response.status === 304 ? undefined : { data: (await response.json()) as T };
        etag = response.headers.get("etag") ?? "";
        setPolled(({ data }) => ({ data, ...fresh, isLost: false }));
      } catch {
        setPolled(({ data }) => ({ data, isLost: true }));
      }
      setTimeout(poll, POLL_EVERY);
    };
    void poll();
    return () => {
      isWanted = false;
    };
  }, [url]);
  return polled;
}

/** The chosen incident is in the address, so that a link to it and the Back button work. */
export function useChosenIncident(): string {
  const [hash, setHash] = useState(location.hash);
  useEffect(() => {
    const follow = (): void => setHash(location.hash);
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  return hash.slice(1);
}
