import { useState } from "react";
import { Empty } from "../parts/Notices";
import { useDebounced } from "../parts/useDebounced";
import { useMay } from "../shell/workspace";
import { AllDocuments, SearchHits } from "./DocumentLists";
import { DropZone } from "./DropZone";
import { Reader } from "./Reader";

export function KnowledgePage({ documentId }: { documentId?: string }) {
  const [typed, setTyped] = useState("");
  const mayUpload = useMay("DOCUMENTS_WRITE");
  const query = useDebounced(typed.trim());
  return (
    <main className="page">
      <h1>Knowledge</h1>
      <div className="knowledge">
        <div className="stack">
          <input
            type="search"
            aria-label="Search"
            placeholder="Search the documents"
            value={typed}
            onChange={(event) => setTyped(event.target.value)}
          />
          {mayUpload && <DropZone />}
          <section className="card" aria-label="Documents">
            {query ? <SearchHits query={query} /> : <AllDocuments />}
          </section>
        </div>
        <div className="card reader">
          {documentId ? <Reader key={documentId} id={documentId} /> : <Empty title="Choose a document to read it" />}
        </div>
      </div>
    </main>
  );
}
