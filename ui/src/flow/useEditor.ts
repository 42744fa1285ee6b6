import { useRef, useState } from "react";
import { mutate } from "../api/client";
import {
  EditFlowDocument,
  UpdatePipelineDocument,
  type FlowEdit,
  type OpenPipelineFragment,
  type UpdatePipelineInput,
} from "../api/generated";

/** The newest state of a pipeline, and edits that name the revision that was on screen, so none overwrites unseen. */
export function useEditor(pushed: OpenPipelineFragment) {
  const [written, setWritten] = useState(pushed);
  const pipeline = written.editRevision > pushed.editRevision ? written : pushed;
  const { id } = pipeline;
  const queue = useRef<Promise<unknown>>(Promise.resolve());
  const ownRevisions = useRef(new Map<number, number>());

  // An edit that is made before the last one's answer builds on that one, and not against it.
  function inTurn<Answer extends { pipeline: OpenPipelineFragment }>(send: (base: number) => Promise<Answer>) {
    const turn = queue.current.then(async () => {
      let base = pipeline.editRevision;
      while (ownRevisions.current.has(base)) base = ownRevisions.current.get(base)!;
      const answer = await send(base);
      if (answer.pipeline.editRevision > base) ownRevisions.current.set(base, answer.pipeline.editRevision);
      setWritten(answer.pipeline);
      return answer;
    });
    queue.current = turn.catch(() => {});
    return turn;
  }

  return {
    pipeline,
    editFlow: (edits: FlowEdit[]) =>
      inTurn(async (baseRevision) => (await mutate(EditFlowDocument, { id, edits, baseRevision })).edited!),
    update: (input: UpdatePipelineInput) =>
      inTurn(async (baseRevision) => ({
        pipeline: (await mutate(UpdatePipelineDocument, { id, input, baseRevision })).updatePipeline!,
      })),
  };
}

export type Editor = ReturnType<typeof useEditor>;
