"""``bgms app`` in a process of its own, and small exports to give it."""

import http.client
import json
import os
import shlex
import subprocess
import sys
from contextlib import closing, contextmanager
from urllib.parse import quote, urlsplit

import numpy as np
import pandas as pd

from tests.systems import WINDOWS, as_typed

# Another Python can serve the page to this system's browser, such as that of Windows under Wine.
PYTHON = shlex.split(os.environ.get("BGMS_SERVING", "")) or [sys.executable]
IS_SERVED_HERE = "BGMS_SERVING" not in os.environ


def as_typed_there(line):
    """The words that a program gets from this line in the shell of the system that serves."""
    if IS_SERVED_HERE:
        return as_typed(line)
    code = f"import json, tests.systems as s; print(json.dumps(s.as_typed({line!a})))"
    return json.loads(subprocess.check_output([*PYTHON, "-c", code]))


class Server:
    def __init__(self, process, temporary):
        self.process, self.temporary = process, temporary
        self.address = process.stdout.readline().strip()
        self.port, self.path = urlsplit(self.address).port, urlsplit(self.address).path

    def request(self, method, path, body=None, headers=()):
        """The status, the headers and the body. A `path` with no slash in front gets the token."""
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)) as connection:
            target = path if path.startswith("/") else self.path + path
            connection.request(method, target, body, dict(headers))
            response = connection.getresponse()
            return response.status, response.headers, response.read()

    def post(self, path, change=None):
        """The new state, or the text of the refusal."""
        body = change if isinstance(change, bytes) else json.dumps(change)
        status, _, answer = self.request("POST", path, body, {"Content-Type": "application/json"})
        return json.loads(answer) if status == 200 else answer.decode()

    def upload(self, name, table):
        content = table if isinstance(table, bytes) else table.to_csv(index=False).encode()
        return self.post(f"file?name={quote(name, safe='')}", content)

    def state(self):
        return json.loads(self.request("GET", "state")[2])

    def kept_files(self):
        return sorted(path.name for path in self.temporary.rglob("*.*"))


@contextmanager
def serving(temporary, arguments=("--no-browser",), **environment):
    """A server whose temporary files go to that folder."""
    command = [*PYTHON, "-m", "bgms", "app", *arguments]
    environment = os.environ | {"TMPDIR": str(temporary), **environment}
    # Windows sends Ctrl-Break to a whole group of processes, which must not hold the tests.
    group = subprocess.CREATE_NEW_PROCESS_GROUP if WINDOWS else 0
    options = {"text": True, "env": environment, "creationflags": group}
    with subprocess.Popen(command, stdout=subprocess.PIPE, **options) as process:
        try:
            yield Server(process, temporary)
        finally:
            process.terminate()


def export(stem, rows=240, items=3):
    """Items from 0 to 3 with 99 for no answer, beside an identifier, a date, an age and a site."""
    rng = np.random.default_rng(1)
    scores = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, items))
    answers = np.where(rng.random(scores.shape) < 0.02, 99, np.digitize(scores, [-1, 0, 1]))
    about = {
        "id": [f"Quixote{number:05}" for number in range(rows)],
        "started": pd.date_range("2026", periods=rows, freq="h"),
        "age": rng.integers(18, 80, rows),
        "site": rng.choice(["Delft", "Gent, Oost", "Leiden"], rows),
    }
    return pd.DataFrame(about | {f"{stem}{j + 1}": answers[:, j] for j in range(items)})
