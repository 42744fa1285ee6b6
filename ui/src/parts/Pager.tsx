import { useState } from "react";

export function usePaging() {
  const [cursors, setCursors] = useState<string[]>([]);
  return { after: cursors.at(-1) ?? null, cursors, setCursors };
}

export function Pager({ paging, nextCursor }: { paging: ReturnType<typeof usePaging>; nextCursor: string | null }) {
  const { after, cursors, setCursors } = paging;
  if (!after && !nextCursor) return null;
  return (
    <nav className="pager" aria-label="Pages">
      <button disabled={!after} onClick={() => setCursors(cursors.slice(0, -1))}>
        Previous
      </button>
      <button disabled={!nextCursor || nextCursor === after} onClick={() => setCursors([...cursors, nextCursor!])}>
        Next
      </button>
    </nav>
  );
}
