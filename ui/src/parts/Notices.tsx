import type { ReactNode } from "react";
import { messageOf } from "../api/refusals";

export function Notice({ tone, children }: { tone: "bad" | "warn"; children: ReactNode }) {
  return (
    <div className={`notice ${tone}`} role="alert">
      {children}
    </div>
  );
}

export function Refusal({ error }: { error?: Error }) {
  return error && <Notice tone="bad">{messageOf(error)}</Notice>;
}

/** In place of data that has not come: why not, or that it is on its way. */
export function Waiting({ error }: { error?: Error }) {
  return <div className="empty">{error ? <Refusal error={error} /> : <p className="loading">Loading…</p>}</div>;
}

export function Empty({ title, children }: { title: string; children?: ReactNode }) {
  return (
    <div className="empty">
      <h3>{title}</h3>
      {children && <p>{children}</p>}
    </div>
  );
}
