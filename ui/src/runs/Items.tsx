import { useState } from "react";
import { Link } from "wouter";
import { RunItemsDocument, type ItemOutcome, type RunStateFragment } from "../api/generated";
import { useLiveQuery } from "../api/useLiveQuery";
import { inWords } from "../parts/formats";
import { Empty, Waiting } from "../parts/Notices";
import { Pager, usePaging } from "../parts/Pager";
import { Status } from "../parts/Status";
import { OUTCOMES } from "./Progress";

export function Items({ run }: { run: RunStateFragment }) {
  const [outcome, setOutcome] = useState("");
  return (
    <section className="card" aria-label="Items">
      <header className="row">
        <h2 className="grow">Items</h2>
        <select aria-label="Outcome" value={outcome} onChange={(event) => setOutcome(event.target.value)}>
          <option value="">Every outcome</option>
          {OUTCOMES.map((name) => (
            <option key={name} value={name.toUpperCase()}>
              {inWords(name)}
            </option>
          ))}
        </select>
      </header>
      <ItemTable key={outcome} run={run} outcome={(outcome as ItemOutcome) || null} />
    </section>
  );
}

function ItemTable({ run, outcome }: { run: RunStateFragment; outcome: ItemOutcome | null }) {
  const paging = usePaging();
  const variables = { id: run.id, outcome, after: paging.after };
  const { data, error } = useLiveQuery({ query: RunItemsDocument, variables }, JSON.stringify(run.resultsSummary));
  const page = data?.run?.items;
  if (!page) return <Waiting error={error} />;
  if (!page.items.length && !paging.after) {
    const areGone = run.resultsSummary.unchanged > 0 && (outcome ?? "UNCHANGED") === "UNCHANGED";
    return <Empty title="No items">{areGone && "Unchanged items are listed only until the run ends."}</Empty>;
  }
  return (
    <>
      <table className="items">
        <thead>
          <tr>
            <th>Outcome</th>
            <th>Item</th>
            <th>Reason</th>
          </tr>
        </thead>
        <tbody>
          {page.items.map(({ key, outcome, reason, document }) => (
            <tr key={key}>
              <td>
                <Status of={outcome} />
              </td>
              <td>{document ? <Link href={`/knowledge/${document.id}`}>{key}</Link> : key}</td>
              <td className="quiet">{reason}</td>
            </tr>
          ))}
        </tbody>
      </table>
      <Pager paging={paging} nextCursor={page.nextCursor} />
    </>
  );
}
