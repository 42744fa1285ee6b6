import { Link, useRoute } from "wouter";
import type { RunEvent } from "../api/runEvents";
import { signOut } from "../api/token";
import logo from "../logo.svg";
import { Status } from "../parts/Status";
import { useWorkspaceId, type Viewer } from "./workspace";

type Props = { viewer: Viewer; lastEvent?: RunEvent; onChoose: (id: string) => void };

export function Header({ viewer, lastEvent, onChoose }: Props) {
  const workspaceId = useWorkspaceId();
  const [inKnowledge] = useRoute("/knowledge/*?");
  return (
    <header className="top">
      <strong className="row">
        <img src={logo} alt="" width={24} /> Sluiceway
      </strong>
      <nav className="tabs" aria-label="Main">
        <Link href="/" aria-current={!inKnowledge}>
          Pipelines
        </Link>
        <Link href="/knowledge" aria-current={inKnowledge}>
          Knowledge
        </Link>
        <a href="graphql">GraphiQL</a>
      </nav>
      <div className="latest" role="status" aria-label="Latest run">
        {lastEvent?.run && (
          <Link href={`/runs/${lastEvent.runId}`} className="row">
            <span className="clipped quiet">{lastEvent.run.pipeline.name}</span>{" "}
            <Status of={lastEvent.status} warnings={lastEvent.run.warnings} />
          </Link>
        )}
      </div>
      <select aria-label="Workspace" value={workspaceId} onChange={(event) => onChoose(event.target.value)}>
        {viewer.workspaces.map(({ id, name }) => (
          <option key={id} value={id}>
            {name}
          </option>
        ))}
      </select>
      <button className="plain" title={viewer.email} onClick={signOut}>
        Sign out
      </button>
    </header>
  );
}
