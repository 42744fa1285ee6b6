// The console and GraphiQL share one token, kept by the browser for this origin.
const KEY = "sluiceway:token";

/** A sign-in link ends in `#token=…`. A browser sends no fragment to a server, nor in a Referer. */
function takeFromLink(): boolean {
  const linked = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!linked) return false;
  localStorage.setItem(KEY, linked);
  history.replaceState(null, "", location.pathname);
  return true;
}

takeFromLink();
// A link that is pasted into an open tab changes only the fragment, and so loads nothing.
addEventListener("hashchange", () => takeFromLink() && location.reload());
addEventListener("storage", (event) => event.key === KEY && location.reload());

export const token = localStorage.getItem(KEY);
export const authorization: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};

export function signIn(secret: string) {
  localStorage.setItem(KEY, secret);
  location.reload();
}

export function signOut() {
  localStorage.removeItem(KEY);
  location.reload();
}
