import { Route, Switch } from "wouter";
import { useIsDisconnected } from "../api/socket";
import { Changes } from "../api/useLiveQuery";
import { PipelinePage } from "../flow/PipelinePage";
import { KnowledgePage } from "../knowledge/KnowledgePage";
import { Empty } from "../parts/Notices";
import { PipelinesPage } from "../pipelines/PipelinesPage";
import { RunPage } from "../runs/RunPage";
import { Header } from "./Header";
import { useChanges } from "./useChanges";
import { CurrentWorkspace, type Viewer, type Workspace } from "./workspace";

type Props = { viewer: Viewer; workspace: Workspace; onChoose: (id: string) => void };

export function WorkspaceView({ viewer, workspace, onChoose }: Props) {
  const { changes, lastEvent } = useChanges(workspace);
  const isDisconnected = useIsDisconnected();
  return (
    <CurrentWorkspace value={workspace}>
      <Changes value={changes}>
        <Header viewer={viewer} lastEvent={lastEvent} onChoose={onChoose} />
        {isDisconnected && (
          <p className="disconnected" role="alert">
            Disconnected. Reconnecting…
          </p>
        )}
        <Switch>
          <Route path="/" component={PipelinesPage} />
          <Route path="/pipelines/:id">{({ id }) => <PipelinePage key={id} id={id} />}</Route>
          <Route path="/runs/:id">{({ id }) => <RunPage key={id} id={id} />}</Route>
          <Route path="/knowledge/:id?">{({ id }) => <KnowledgePage documentId={id} />}</Route>
          <Route>
            <Empty title="There is no such page" />
          </Route>
        </Switch>
      </Changes>
    </CurrentWorkspace>
  );
}
