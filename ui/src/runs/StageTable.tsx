import type { StageFragment } from "../api/generated";
import { duration } from "../parts/formats";

/** With `areChanges`, each figure is a difference and has its sign. */
export function StageTable({ stages, areChanges }: { stages: StageFragment[]; areChanges?: boolean }) {
  function figure(value: number, format = (size: number) => size.toLocaleString()) {
    const sign = value < 0 ? "−" : value > 0 && areChanges ? "+" : "";
    return <td className={value ? "" : "quiet"}>{sign + format(Math.abs(value))}</td>;
  }

  return (
    <table className="numbers">
      <thead>
        <tr>
          <th>Node</th>
          <th>Passed</th>
          <th>Filtered</th>
          <th>Failed</th>
          <th>Time</th>
        </tr>
      </thead>
      <tbody>
        {stages.map((stage) => (
          <tr key={stage.nodeId}>
            <td>{stage.name}</td>
            {figure(stage.passed)}
            {figure(stage.filtered)}
            {figure(stage.failed)}
            {figure(stage.durationMs, duration)}
          </tr>
        ))}
      </tbody>
    </table>
  );
}
