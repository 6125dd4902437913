"""Starts the server on the loopback address, and leaves nothing behind when it is told to stop."""

import errno
import logging
import secrets
import signal
import socket
import threading
import webbrowser
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress

from waitress.server import create_server

from bgms.app.guards import LOOPBACK, MOST_BYTES, guard, single_use_path
from bgms.app.routes import make_app
from bgms.app.scratch import private_folder
from bgms.app.workspace import Workspace

# Ctrl-C, a request to end, and a terminal that is closed. Each system has only some of them.
_STOPS = [x for x in signal.Signals if x.name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK")]


def serve(port: int = 0, *, open_browser: bool = True) -> None:
    """Print the page's address, and serve it until a signal says to stop. Port 0 is a free one."""
    with (
        _stopping_once(),
        _listening(port) as listener,
        private_folder() as folder,
        closing(Workspace(folder)) as workspace,
    ):
        port, token = listener.getsockname()[1], secrets.token_urlsafe(24)
        app, origin = make_app(workspace, token), f"http://{LOOPBACK}:{port}"
        guard(app, token, port)
        # waitress warns whenever a request has to wait for a thread.
        logging.getLogger("waitress.queue").setLevel(logging.ERROR)
        server = create_server(
            app,
            sockets=[listener],
            threads=8,
            recv_bytes=2**20,
            max_request_body_size=MOST_BYTES + 1,
        )
        print(
            f"{origin}/{token}/",
            "The page is at that address, on this computer alone. Keep this window open meanwhile.",
            "Ctrl-C stops it, and removes its copy of your data and all results not downloaded.",
            sep="\n",
            flush=True,
        )
        if open_browser:
            # A browser that runs in the terminal returns only when it is closed.
            start = origin + single_use_path(app, token)
            threading.Thread(target=webbrowser.open, args=[start], daemon=True).start()
        server.run()


@contextmanager
def _listening(port: int) -> Iterator[socket.socket]:
    try:
        listener = socket.create_server((LOOPBACK, port))
    except OSError as error:
        if error.errno not in (errno.EADDRINUSE, errno.EACCES):
            raise
        raise OSError(f"Port {port} is not free. Leave out --port to get one that is.") from None
    with listener:
        yield listener


@contextmanager
def _stopping_once() -> Iterator[None]:
    """The first signal ends the block. Later ones are ignored, so that the cleaning up ends too."""

    def stop(*_: object) -> None:
        for number in _STOPS:
            signal.signal(number, lambda *_: None)
        raise KeyboardInterrupt

    with ExitStack() as undo, suppress(KeyboardInterrupt):
        for number in _STOPS:
            # Under nohup, the user has asked that a closed terminal stop nothing.
            if number.name != "SIGHUP" or signal.getsignal(number) != signal.SIG_IGN:
                undo.callback(signal.signal, number, signal.signal(number, stop))
        yield
