"""Just enough of Chromium's DevTools protocol, over a pipe, to load a page and watch it."""

import json
import os
import subprocess
from dataclasses import dataclass
from itertools import count

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--remote-debugging-pipe",
]
COMPLAINTS = ("Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown")


@dataclass
class Visit:
    requests: list[str]
    complaints: list[dict]
    text: str
    width: int


class Browser:
    def __init__(self, program, profile):
        # Chromium cannot sandbox itself as root. It reads commands from 3 and answers on 4.
        flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec "$@" 3<&0 4>&1 >/dev/null', "sh", program, *flags],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        self._ids, self._events, self._unread, self._session = count(1), [], b"", {}
        tab = self._call("Target.createTarget", url="about:blank")
        self._session = self._call("Target.attachToTarget", **tab, flatten=True)
        for domain in ("Log", "Network", "Page", "Runtime"):
            self._call(f"{domain}.enable")

    def visit(self, path, width):
        screen = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
        self._call("Emulation.setDeviceMetricsOverride", **screen)
        self._events.clear()
        self._call("Page.navigate", url=path.as_uri())
        while not self._seen("Page.loadEventFired"):
            self._read()
        self._evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
        text = self._evaluate("document.body.innerText")
        width = self._evaluate("document.documentElement.scrollWidth")
        requests = [event["request"]["url"] for event in self._seen("Network.requestWillBeSent")]
        return Visit(requests, self._seen(*COMPLAINTS), text, width)

    def close(self):
        """Chromium exits when its pipe closes."""
        self._process.communicate(timeout=60)

    def _evaluate(self, expression):
        return self._call("Runtime.evaluate", expression=expression)["result"].get("value")

    def _seen(self, *methods):
        return [event["params"] for event in self._events if event.get("method") in methods]

    def _call(self, method, **params):
        command = {"id": next(self._ids), "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(command).encode() + b"\0")
        self._process.stdin.flush()
        while (message := self._read()).get("id") != command["id"]:
            pass
        return message["result"]

    def _read(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium exited."
            self._unread += chunk
        message, _, self._unread = self._unread.partition(b"\0")
        self._events.append(json.loads(message))
        return self._events[-1]
