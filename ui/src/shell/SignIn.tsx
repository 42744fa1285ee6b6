import { signIn } from "../api/token";
import logo from "../logo.svg";
import { Field } from "../parts/Field";
import { Notice } from "../parts/Notices";

export function SignIn({ problem }: { problem?: string }) {
  return (
    <main className="sign-in">
      <form className="card padded stack" action={(form) => signIn(String(form.get("token")).trim())}>
        <h1 className="row">
          <img src={logo} alt="" width={32} /> Sluiceway
        </h1>
        {problem && <Notice tone="bad">{problem}</Notice>}
        <p className="quiet">
          Open the link that <code>sluiceway link</code> prints, or paste a token.
        </p>
        <Field label="Token">
          <input name="token" type="password" required pattern="\s*[\w\-]+\s*" autoComplete="off" autoFocus />
        </Field>
        <button className="primary">Sign in</button>
      </form>
    </main>
  );
}
