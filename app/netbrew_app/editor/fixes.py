"""One-click fixes, for every view that shows a problem."""

from netbrew.errors import Problem
from netbrew.proto.caffe_pb2 import TEST, TRAIN
from netbrew.prototxt.document import Document
from netbrew_app.shell.workspace import Workspace

SEVERITY_ORDER = {"error": 0, "warning": 1, "note": 2}


def fixable_document(workspace: Workspace, problem: Problem) -> Document | None:
    """None if there is no fix, or if it is for a file that is not open, such as a test net."""
    if problem.fix is None:
        return None
    if problem.layer_index is None and problem in workspace.solver_problems:
        document = workspace.solver
    elif problem.file == workspace.net.path or any(
        problem in workspace.analysis_of(phase).problems for phase in (TRAIN, TEST)
    ):
        document = workspace.net
    else:
        return None
    return document if document.parses else None


def apply_fix(workspace: Workspace, *problems: Problem) -> None:
    """The fixes of these problems, which are in the order of their file, as one undo step."""
    fixes = [
        (document, problem.fix)
        for problem in problems
        if problem.fix is not None and (document := fixable_document(workspace, problem))
    ]
    if fixes:
        with workspace.attempt(fixes[0][1].title):
            for document, fix in reversed(fixes):  # so that a removal shifts no field still to do
                document.apply(fix)


def upgrade_net(workspace: Workspace) -> None:
    with workspace.attempt("Upgrade the net's format"):
        workspace.net.upgrade()
        if workspace.solver.parses:
            workspace.solver.upgrade()
