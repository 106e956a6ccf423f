"""Drives headless Chromium or Firefox with WebDriver's commands, on local files alone."""
import base64
import json
import os
import re
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import Any

PATIENCE = 240  # seconds; only a test that fails waits this long
KEYS = {
    "Backspace": "\ue003", "Tab": "\ue004", "Enter": "\ue006", "Shift": "\ue008",
    "Control": "\ue009", "Escape": "\ue00c", "Space": " ", "End": "\ue010", "Home": "\ue011",
    "Left": "\ue012", "Up": "\ue013", "Right": "\ue014", "Down": "\ue015",
}


def wait_for(get: Callable[[], Any], is_right: Callable[[Any], object] = bool) -> Any:
    deadline = time.monotonic() + PATIENCE
    while not is_right(value := get()):
        if time.monotonic() > deadline:
            raise AssertionError(f"still got {value!r}")
        time.sleep(0.05)
    return value


class Browser(ABC):
    def __init__(self, folder: Path, *command: str) -> None:
        self.log = folder / "log"
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                command, stdout=log, stderr=log, env={**os.environ, "HOME": str(folder)})

    @abstractmethod
    def start(self) -> None:
        """Waits for the browser, and opens a session."""

    @abstractmethod
    def send(self, command: str, **parameters: Any) -> Any:
        """Runs a command, which has Marionette's name for it."""

    @abstractmethod
    def set_dark(self, dark: bool) -> None:
        """Sets the colour scheme that the user prefers."""

    @abstractmethod
    def quit(self) -> None:
        """Ends the browser."""

    def run(self, script: str, *arguments: Any) -> Any:
        return self.send("ExecuteScript", script=script, args=arguments)

    def open(self, url: str) -> None:
        self.send("Navigate", url="about:blank")
        self.send("Navigate", url=url)

    def resize(self, width: int, height: int) -> None:
        self.send("SetWindowRect", width=width, height=height)
        wait_for(lambda: self.run("return innerWidth"), lambda inner: abs(inner - width) < 30)

    def _strike(self, chords: list[list[str]]) -> None:
        actions = []
        for chord in chords:
            actions += [{"type": "keyDown", "value": key} for key in chord]
            actions += [{"type": "keyUp", "value": key} for key in reversed(chord)]
        self.send("PerformActions", actions=[{"type": "key", "id": "keys", "actions": actions}])

    def press(self, *chords: str) -> None:
        """Takes keys such as "c", "Enter" and "Shift+Tab"."""
        self._strike([[KEYS.get(key, key) for key in chord.split("+")] for chord in chords])

    def type(self, text: str) -> None:
        self._strike([[letter] for letter in text])

    def point(self, x: float, y: float, clicks: bool) -> None:
        actions = [{"type": "pointerMove", "x": int(x), "y": int(y), "duration": 0}]
        if clicks:
            actions += [{"type": "pointerDown", "button": 0}, {"type": "pointerUp", "button": 0}]
        mouse = {"type": "pointer", "id": "mouse", "actions": actions}
        self.send("PerformActions", actions=[mouse])

    def label(self, element: dict[str, str]) -> str:
        """The name that a screen reader is given."""
        return str(self.send("GetComputedLabel", id=next(iter(element.values())))).strip()

    def screenshot(self, path: Path) -> None:
        path.write_bytes(base64.b64decode(self.send("TakeScreenshot", full=False)))


class Chromium(Browser):
    ROUTES = {
        "NewSession": "POST ", "DeleteSession": "DELETE ", "Navigate": "POST /url",
        "Refresh": "POST /refresh",
        "ExecuteScript": "POST /execute/sync", "PerformActions": "POST /actions",
        "SetWindowRect": "POST /window/rect", "TakeScreenshot": "GET /screenshot",
        "GetComputedLabel": "GET /element/{id}/computedlabel", "DevTools": "POST /goog/cdp/execute",
    }

    def __init__(self, folder: Path) -> None:
        super().__init__(folder, "chromedriver", "--port=0")
        self.session = ""
        self.flags = [
            "--headless", "--disable-gpu", "--no-first-run", "--disable-background-networking",
            "--disable-component-update", "--disable-sync", "--disable-quic",
            "--disable-dev-shm-usage", "--remote-debugging-pipe",
            "--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={folder}/profile",
            *(["--no-sandbox"] if os.geteuid() == 0 else []),
        ]

    def start(self) -> None:
        started = wait_for(lambda: re.search(r"successfully on port (\d+)\.", self.log.read_text()))
        self.port = int(started[1])
        wanted = {"alwaysMatch": {"goog:chromeOptions": {"args": self.flags}}}
        self.session = "/" + self.send("NewSession", capabilities=wanted)["sessionId"]

    def send(self, command: str, **parameters: Any) -> Any:
        method, path = self.ROUTES[command].format(**parameters).split(" ")
        connection = HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)
        connection.request(method, f"/session{self.session}{path}",
                           json.dumps(parameters) if method == "POST" else None)
        response = connection.getresponse()
        value = json.load(response)["value"]
        connection.close()
        if response.status != 200:
            raise RuntimeError(f"{command}: {value['message']}")
        return value

    def set_dark(self, dark: bool) -> None:
        feature = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.send("DevTools", cmd="Emulation.setEmulatedMedia", params={"features": [feature]})

    def quit(self) -> None:
        try:
            if self.session:
                self.send("DeleteSession")
        finally:
            self.process.terminate()
            self.process.wait()


class Firefox(Browser):
    PREFERENCES = {
        "marionette.port": 0,
        "network.dns.disabled": True,
        "network.proxy.type": 0,
        "network.trr.mode": 5,
        "network.captive-portal-service.enabled": False,
        "network.connectivity-service.enabled": False,
        "dom.ipc.processPrelaunch.enabled": False,
    }

    def __init__(self, folder: Path) -> None:
        (folder / "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n'
            for name, value in self.PREFERENCES.items()))
        super().__init__(folder, "firefox-esr", "--headless", "--marionette", "--no-remote",
                         "--remote-allow-system-access", "--profile", str(folder))
        self.port_file = folder / "MarionetteActivePort"

    def start(self) -> None:
        port = int(wait_for(lambda: self.port_file.exists() and self.port_file.read_text()))
        self.stream = socket.create_connection(("127.0.0.1", port), PATIENCE).makefile("rwb")
        self._receive()
        self.send("NewSession")

    def _receive(self) -> Any:
        """A message is its length, a colon, and JSON."""
        length = b""
        while (byte := self.stream.read(1)).isdigit():
            length += byte
        return json.loads(self.stream.read(int(length)))

    def send(self, command: str, **parameters: Any) -> Any:
        name = command if ":" in command else f"WebDriver:{command}"
        message = json.dumps([0, 1, name, parameters]).encode()
        self.stream.write(b"%d:%b" % (len(message), message))
        self.stream.flush()
        _, _, error, result = self._receive()
        if error:
            raise RuntimeError(f"{command}: {error['message']}")
        return result.get("value") if result else None

    def set_dark(self, dark: bool) -> None:
        self.send("Marionette:SetContext", value="chrome")
        self.run("Services.prefs.setIntPref(...arguments)",
                 "layout.css.prefers-color-scheme.content-override", int(not dark))
        self.send("Marionette:SetContext", value="content")

    def quit(self) -> None:
        try:
            with suppress(ValueError, OSError):  # it may be gone before it answers
                self.send("Marionette:Quit")
            self.process.wait(PATIENCE)
        finally:
            self.process.kill()
            self.process.wait()
