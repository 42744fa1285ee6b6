// The console and GraphiQL share one token, kept by the browser for this origin.
const KEY = "sluiceway:token";

/** A sign-in link ends in `#token=…`. A browser sends no fragment to a server, nor in a Referer. */
function takeFromLink(): boolean {
  const linked = /^#token=([\w-]+)$/.exec(location.hash)?.[1];
  if (!linked) return false;
  history.replaceState(null, "", location.pathname);
  // Someone else's link would otherwise lead a person to upload their files into that account unawares.
  const current = localStorage.getItem(KEY);
  if (current && current !== linked && !confirm("This link signs you in with another token. Use it?")) return false;
  localStorage.setItem(KEY, linked);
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
  // GraphiQL's tabs and history can hold secrets that were typed as variables.
  for (const key of Object.keys(localStorage)) {
    if (key === KEY || key.startsWith("graphiql:")) localStorage.removeItem(key);
  }
  location.reload();
}
