"""What the page can ask of the server. Each change is answered with the whole new state."""

import io
import mimetypes
from collections.abc import Callable
from typing import Any

from flask import Blueprint, Flask, Response, abort, render_template, request, send_file
from werkzeug.exceptions import HTTPException

from bgms import _core, datasets
from bgms.app import words
from bgms.app.guards import MOST_BYTES, REPORT_POLICY
from bgms.app.runs import Run
from bgms.app.workspace import Workspace
from bgms.jobs.failures import EXPECTED_ERRORS

# A request for progress waits this long for the job's end, which the page so learns of at once.
_POLL_SECONDS = 1.0
# Python takes these from the registry of Windows, which may call a script or a style sheet plain
# text. A browser then refuses it.
_MEDIA_TYPES = {
    ".js": "text/javascript",
    ".css": "text/css",
    ".html": "text/html",
    ".svg": "image/svg+xml",
}


def make_app(workspace: Workspace, token: str) -> Flask:
    for extension, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, extension)
    app, page = Flask(__name__, static_url_path=f"/{token}/static"), Blueprint("page", __name__)
    _add_reading(page, workspace)
    _add_changes(page, workspace)
    _add_runs(page, workspace)
    app.register_blueprint(page, url_prefix=f"/{token}")
    app.register_error_handler(HTTPException, lambda error: _as_text(error.description, error.code))
    for kind in EXPECTED_ERRORS:
        app.register_error_handler(kind, lambda error: _as_text(words.spelled(error), 400))
    return app


def _add_reading(page: Blueprint, workspace: Workspace) -> None:
    @page.get("/")
    def index() -> str:
        return render_template("page.html", words=words, limit=MOST_BYTES, version=_core.VERSION)

    @page.get("/state")
    def state() -> dict[str, Any]:
        with workspace.lock:
            return workspace.state()

    @page.get("/phq9.csv")
    def example() -> Response:
        return Response(datasets.phq9_export().to_csv(index=False), mimetype="text/csv")

    @page.get("/codebook")
    def codebook() -> Response:
        with workspace.lock:
            name, content = workspace.codebook()
        return send_file(io.BytesIO(content), as_attachment=True, download_name=name)


def _add_changes(page: Blueprint, workspace: Workspace) -> None:
    changes: dict[str, Callable[[], None]] = {
        "file": lambda: workspace.upload(request.args["name"], request.stream),
        "reading": lambda: workspace.read(request.get_json()),
        "codebook": lambda: workspace.load_codebook(request.args["name"], request.stream),
        "columns": lambda: workspace.edit(request.get_json()),
        "proposal": workspace.undo_edits,
        "choices": lambda: workspace.choose(request.get_json()),
        "runs": workspace.start,
    }

    @page.post(f"/<any({', '.join(changes)}):what>")
    def change(what: str) -> dict[str, Any]:
        with workspace.lock:
            # Nobody should run, or change, what they have not seen.
            if request.args.get("revision", workspace.revision, int) != workspace.revision:
                abort(
                    409, "Another tab changed the analysis. This one is now up to date: try again."
                )
            changes[what]()
            workspace.revision += 1
            return workspace.state()


def _add_runs(page: Blueprint, workspace: Workspace) -> None:
    def run(number: int) -> Run:
        return workspace.runs.get(number) or abort(404, "There is no such analysis.")

    def finished(number: int) -> Run:
        return run(number) if run(number).status == "done" else abort(404, "It has no results.")

    @page.get("/runs/<int:number>/progress")
    def progress(number: int) -> dict[str, Any]:
        (found := run(number)).ended.wait(_POLL_SECONDS)
        return found.progress()

    @page.post("/runs/<int:number>/cancel")
    def cancel(number: int) -> dict[str, Any]:
        (found := run(number)).cancel.set()
        return found.progress()

    @page.get("/runs/<int:number>/report.html")
    def report(number: int) -> Response:
        response = send_file(finished(number).results / "report.html")
        response.headers["Content-Security-Policy"] = REPORT_POLICY
        return response

    @page.get("/runs/<int:number>/results.zip")
    def results(number: int) -> Response:
        name = f"{finished(number).name}.zip"
        return send_file(finished(number).archive(), as_attachment=True, download_name=name)

    @page.get("/runs/<int:number>/codebook.csv")
    def codebook_of_run(number: int) -> Response:
        return send_file(run(number).codebook, as_attachment=True)


def _as_text(message: str, status: int) -> Response:
    return Response(message, status, mimetype="text/plain")
