import { Link, useRoute } from "wouter";
import { DocumentsDocument, SearchDocument, type ListedFragment } from "../api/generated";
import { useLiveQuery } from "../api/useLiveQuery";
import { Empty, Waiting } from "../parts/Notices";
import { Pager, usePaging } from "../parts/Pager";
import { useWorkspaceId } from "../shell/workspace";

export function AllDocuments() {
  const paging = usePaging();
  const variables = { workspaceId: useWorkspaceId(), after: paging.after };
  const { data, error } = useLiveQuery({ query: DocumentsDocument, variables });
  const page = data?.workspace?.documents;
  if (!page) return <Waiting error={error} />;
  if (!page.items.length && !paging.after) return <Empty title="No documents yet">Run a pipeline, or add files.</Empty>;
  return (
    <>
      {page.items.map((document) => (
        <Entry key={document.id} document={document} />
      ))}
      <Pager paging={paging} nextCursor={page.nextCursor} />
    </>
  );
}

export function SearchHits({ query }: { query: string }) {
  const { data, error } = useLiveQuery({ query: SearchDocument, variables: { workspaceId: useWorkspaceId(), query } });
  const hits = data?.workspace?.search;
  if (!hits) return <Waiting error={error} />;
  if (!hits.length) return <Empty title="Nothing found">Try other words.</Empty>;
  return hits.map((hit, rank) => <Entry key={rank} {...hit} />);
}

const withoutHeading = (snippet: string, title: string) =>
  snippet.startsWith(`# ${title} `) ? snippet.slice(`# ${title} `.length) : snippet;

function Entry({ document, snippet }: { document: ListedFragment; snippet?: string }) {
  const href = `/knowledge/${document.id}`;
  const [isOpen] = useRoute(href);
  return (
    <Link href={href} className="entry" aria-current={isOpen}>
      <span className="title clipped">{document.title || document.key}</span>
      <small className="quiet clipped">{document.key}</small>
      {snippet && <p>{withoutHeading(snippet, document.title)}</p>}
    </Link>
  );
}
