import { createContext, useContext } from "react";
import type { Permission, SessionQuery } from "../api/generated";

export type Viewer = SessionQuery["viewer"];
export type Workspace = Viewer["workspaces"][number];

export const CurrentWorkspace = createContext<Workspace | null>(null);

export const useWorkspaceId = () => useContext(CurrentWorkspace)!.id;

export const useMay = (permission: Permission) => useContext(CurrentWorkspace)!.permissions.includes(permission);
