import { once } from "node:events";
import { connect, createServer, type AddressInfo, type Socket } from "node:net";

/** Another address for the API, whose connections can be cut. */
export async function openLine(url: string) {
  const sockets = new Set<Socket>();
  let isCut = false;
  const server = createServer((client) => {
    if (isCut) return client.destroy();
    const api = connect(Number(new URL(url).port), "127.0.0.1");
    for (const [from, to] of [
      [client, api],
      [api, client],
    ] as const) {
      sockets.add(from);
      from.on("error", () => to.destroy()).pipe(to);
    }
  }).listen(0, "127.0.0.1");
  await once(server, "listening");

  function cut() {
    isCut = true;
    sockets.forEach((socket) => socket.destroy());
  }

  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut,
    mend: () => (isCut = false),
    close() {
      cut();
      server.close();
    },
  };
}
