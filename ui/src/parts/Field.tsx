import { cloneElement, useId, type HTMLAttributes, type ReactElement } from "react";

type Props = { label: string; hint?: string; fault?: string; children: ReactElement<HTMLAttributes<HTMLElement>> };

export function Field({ label, hint, fault, children }: Props) {
  const id = useId();
  return (
    <div className="field">
      <label htmlFor={id}>{label}</label>
      {cloneElement(children, { id, "aria-invalid": Boolean(fault), "aria-describedby": `${id}-note` })}
      <FieldNote id={`${id}-note`} hint={hint} fault={fault} />
    </div>
  );
}

export function FieldNote({ id, hint, fault }: { id: string; hint?: string; fault?: string }) {
  if (!fault && !hint) return null;
  return (
    <small id={id} className="quiet">
      {fault && <small className="fault">{fault}</small>}
      {hint?.split("`").map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
    </small>
  );
}

export function Checkbox(props: { label: string; checked: boolean; onChange: (checked: boolean) => void }) {
  return (
    <label className="row">
      <input type="checkbox" checked={props.checked} onChange={(event) => props.onChange(event.target.checked)} />
      {props.label}
    </label>
  );
}
