import { useState } from "react";
import { Provider, useQuery } from "urql";
import { Router } from "wouter";
import { useHashLocation } from "wouter/use-hash-location";
import { client } from "../api/client";
import { SessionDocument } from "../api/generated";
import { messageOf } from "../api/refusals";
import { token } from "../api/token";
import { Waiting } from "../parts/Notices";
import { SignIn } from "./SignIn";
import { WorkspaceView } from "./WorkspaceView";

const CHOSEN_WORKSPACE = "sluiceway:workspace";

export function App() {
  return (
    <Provider value={client}>
      <Router hook={useHashLocation}>{token ? <Session /> : <SignIn />}</Router>
    </Provider>
  );
}

function Session() {
  const [{ data, error }] = useQuery({ query: SessionDocument });
  const [chosen, setChosen] = useState(localStorage.getItem(CHOSEN_WORKSPACE));
  if (error) return <SignIn problem={messageOf(error)} />;
  if (!data) return <Waiting />;

  const workspace = data.viewer.workspaces.find(({ id }) => id === chosen) ?? data.viewer.workspaces[0];
  if (!workspace) return <SignIn problem="This token reaches no workspace. Ask an admin to add you to one." />;

  function choose(id: string) {
    localStorage.setItem(CHOSEN_WORKSPACE, id);
    setChosen(id);
    location.hash = "/";
  }

  return <WorkspaceView key={workspace.id} viewer={data.viewer} workspace={workspace} onChoose={choose} />;
}
