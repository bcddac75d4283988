"""Headless Chromium on local files, driven over the DevTools protocol's pipe."""

import base64
import json
import os
import shutil
import subprocess
from contextlib import contextmanager

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--hide-scrollbars",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
]


def find_chromium():
    names = (os.environ.get("CHROMIUM", ""), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, names)), None) if os.name == "posix" else None


@contextmanager
def started(program, profile):
    # Chromium will not run as root with its sandbox on.
    flags = [*FLAGS, f"--user-data-dir={profile}", *["--no-sandbox"] * (os.geteuid() == 0)]
    # It reads commands from descriptor 3 and answers on 4.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null 2>&1', "sh", program, *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        try:
            yield Browser(process)
        finally:
            process.terminate()


class Browser:
    def __init__(self, process):
        self._process, self._unread, self._calls, self._session = process, b"", 0, {}
        self.events = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Page.setLifecycleEventsEnabled", enabled=True)

    def _receive(self):
        while b"\0" not in self._unread:
            chunk = self._process.stdout.read1()
            assert chunk, "Chromium has stopped"
            self._unread += chunk
        message, self._unread = self._unread.split(b"\0", 1)
        self.events.append(json.loads(message))
        return self.events[-1]

    def call(self, method, **params):
        self._calls += 1
        message = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(message).encode() + b"\0")
        self._process.stdin.flush()
        while (answer := self._receive()).get("id") != self._calls:
            pass
        assert "error" not in answer, answer
        return answer["result"]

    def heard(self, method):
        return [event["params"] for event in self.events if event.get("method") == method]

    def open(self, path, width=1280, height=900, dark=False, scale=1):
        size = {"width": width, "height": height, "deviceScaleFactor": scale}
        self.call("Emulation.setDeviceMetricsOverride", **size, mobile=width < 600)
        theme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[theme])
        self.events.clear()
        # On a slow machine the page before, such as the first blank one, may still be loading.
        loader = self.call("Page.navigate", url=path.resolve().as_uri())["loaderId"]
        loaded = {"name": "load", "loaderId": loader}.items()
        while not any(loaded <= each.items() for each in self.heard("Page.lifecycleEvent")):
            self._receive()
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def run(self, code):
        answer = self.call(
            "Runtime.evaluate", expression=code, returnByValue=True, awaitPromise=True
        )
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def texts(self, selector):
        """Return the text of each visible element that matches."""
        found = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.run(f"{found}.filter(e => e.getClientRects().length).map(e => e.textContent)")

    def click(self, selector):
        self.run(f"document.querySelector({json.dumps(selector)}).click()")

    def enter(self, selector, value):
        self.run(
            f"{{ const box = document.querySelector({json.dumps(selector)});"
            f"box.value = {json.dumps(value)};"
            "for (const name of ['input', 'change']) box.dispatchEvent(new Event(name)); }"
        )

    def press(self, key, code):
        text = {"text": "\r"} if key == "Enter" else {}
        for kind in ("keyDown", "keyUp"):
            event = {"type": kind, "key": key, "windowsVirtualKeyCode": code, **text}
            self.call("Input.dispatchKeyEvent", **event)

    def leave_and_come_back(self, other):
        entries = self.call("Page.getNavigationHistory")
        self.open(other)
        self.events.clear()
        entry = entries["entries"][entries["currentIndex"]]
        self.call("Page.navigateToHistoryEntry", entryId=entry["id"])
        while not self.heard("Page.loadEventFired"):
            self._receive()
        self.run("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def complaints(self):
        """Return script errors, breaches of the security policy, and requests beyond the page."""
        requests = [each["request"]["url"] for each in self.heard("Network.requestWillBeSent")]
        return [
            *self.heard("Runtime.exceptionThrown"),
            *self.heard("Log.entryAdded"),
            *(url for url in requests[1:] if not url.startswith("data:")),
        ]

    def screenshot(self, path, top=0, height=None):
        page = self.call("Page.getLayoutMetrics")["cssContentSize"]
        clip = {**page, "y": top, "height": height or page["height"] - top, "scale": 1}
        picture = self.call("Page.captureScreenshot", clip=clip, captureBeyondViewport=True)
        path.write_bytes(base64.b64decode(picture["data"]))
