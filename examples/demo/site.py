"""A small site about an imaginary river. Its readings change with every request, so each run has work to do."""

import random
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

_HANDBOOK = {
    "Working a lock": "Close the gates behind the boat. Raise the paddles slowly, and wait until the levels are equal.",
    "Setting a sluice": "Raise the gate a hand's width at a time, and read the gauge downstream after ten minutes.",
    "Clearing a weir": "Rake branches off the screen from the walkway. Never work from a boat above the weir.",
    "In a flood": "Open every sluice, starting downstream. Chain the lock gates, and put up the red boards.",
    "Winter care": "Grease the paddle gear each week, and break the ice around the gates before moving them.",
}
_NOTICES = {
    "Towpath closed": "The towpath below Mill Lock is closed while the bank is rebuilt.",
    "Dredging": "A dredger is working above Heron Weir. Pass on the side that shows two green lights.",
    "New gates": "Abbey Lock is getting new oak gates. Boats pass at the top of each hour only.",
}
_GAUGES = [
    f"{name} {kind}" for name in ("Mill", "Abbey", "Heron", "Willow", "Otter", "Ferry") for kind in ("Lock", "Weir")
]


@contextmanager
def serving_site() -> Iterator[str]:
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def _pages() -> dict[str, str]:
    now = time.strftime("%H:%M:%S")
    gauges = _section("/river/gauges/", {name: _reading(name, now) for name in _GAUGES})
    notices = _section("/river/notices/", {name: f"{text} Confirmed at {now}." for name, text in _NOTICES.items()})
    handbook = _section("/handbook/", _HANDBOOK)
    return {
        "/": _page("The river", "Levels, notices and a handbook.", ["/river/", "/handbook/"]),
        "/river/": _page("River watch", f"Gauges and notices at {now}.", [*gauges, *notices]),
        "/handbook/": _page("Lock keeper's handbook", "How to look after locks, weirs and sluices.", list(handbook)),
        **gauges,
        **notices,
        **handbook,
    }


def _reading(gauge: str, now: str) -> str:
    side = random.choice(["above", "below"])
    return f"At {now} the water at {gauge} stands {random.randint(2, 60)} cm {side} normal."


def _section(folder: str, texts: dict[str, str]) -> dict[str, str]:
    return {folder + title.lower().replace(" ", "-"): _page(title, text, []) for title, text in texts.items()}


def _page(title: str, text: str, paths: list[str]) -> str:
    links = "".join(f'<li><a href="{path}">{path}</a>' for path in paths)
    title, text = escape(title), escape(text)
    return f"<!doctype html><title>{title}</title><main><h1>{title}</h1><p>{text}</p></main><nav><ul>{links}</ul></nav>"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if "/gauges/" in self.path:
            time.sleep(random.uniform(0.2, 2))  # Slow enough for a person to watch the counts rise.
        page = _pages().get(self.path)
        body = (page or "Not found").encode()
        with suppress(ConnectionError):  # A cancelled run hangs up.
            self.send_response(200 if page else 404)
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """Requests are not worth a line in the terminal."""
