import { ReadDocumentDocument } from "../api/generated";
import { useLiveQuery } from "../api/useLiveQuery";
import { Notice, Waiting } from "../parts/Notices";
import { Time } from "../parts/Time";

/** A document comes from outside, so all of it is shown as text, and only a web address becomes a link. */
export function Reader({ id }: { id: string }) {
  const { data, error } = useLiveQuery({ query: ReadDocumentDocument, variables: { id } });
  if (!data?.document) return <Waiting error={error} />;
  const { key, title, markdown, tags, folder, updatedAt, removedAt } = data.document;
  return (
    <article className="padded stack">
      <header>
        <h2>{title || key}</h2>
        <small className="quiet">
          {/^https?:\/\//.test(key) ? (
            <a href={key} target="_blank" rel="noreferrer">
              {key}
            </a>
          ) : (
            key
          )}
          {folder && ` · ${folder.name}`} · updated <Time at={updatedAt} />
        </small>
      </header>
      {removedAt && <Notice tone="warn">This document was removed, and search no longer finds it.</Notice>}
      {tags.length > 0 && (
        <div className="row wrapping">
          {tags.map((tag) => (
            <span key={tag} className="tag">
              {tag}
            </span>
          ))}
        </div>
      )}
      <div className="text">{markdown}</div>
    </article>
  );
}
