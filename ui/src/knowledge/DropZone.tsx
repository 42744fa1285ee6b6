import { useState } from "react";
import { Link } from "wouter";
import { mutate } from "../api/client";
import { UploadFilesDocument } from "../api/generated";
import { useAction } from "../api/useAction";
import { Refusal } from "../parts/Notices";
import { useWorkspaceId } from "../shell/workspace";

export function DropZone() {
  const workspaceId = useWorkspaceId();
  const [isOver, setIsOver] = useState(false);
  const [runId, setRunId] = useState<string>();
  const uploading = useAction(async (files: File[]) => {
    setRunId(undefined);
    if (files.length) setRunId((await mutate(UploadFilesDocument, { workspaceId, files })).uploadFiles?.id);
  });
  return (
    <>
      <label
        className={isOver ? "drop over" : "drop"}
        onDragOver={(event) => {
          event.preventDefault();
          setIsOver(true);
        }}
        onDragLeave={() => setIsOver(false)}
        onDrop={(event) => {
          event.preventDefault();
          setIsOver(false);
          uploading.start([...event.dataTransfer.files]);
        }}
      >
        {uploading.busy ? "Uploading…" : "Drop files here, or choose them"}
        <input
          type="file"
          multiple
          onChange={({ target }) => {
            uploading.start([...(target.files ?? [])]);
            target.value = ""; // So that the same file can be chosen again.
          }}
        />
      </label>
      <Refusal error={uploading.error} />
      {runId && (
        <p className="quiet" role="status">
          Uploaded. <Link href={`/runs/${runId}`}>See what became of each file</Link>
        </p>
      )}
    </>
  );
}
