import pytest

from netbrew.kernels import warm_up
from tests.engine.kernels.helpers import run_python


def test_the_first_kernels_are_those_that_lenet_launches():
    code = """
        from netbrew.kernels.warm_up import all_kernels
        from netbrew import Solver
        from netbrew.project.templates import from_template
        project = from_template("lenet")
        solver = Solver.build(project.solver.solver_definition(), project.net.definition())
        solver.step(1)
        solver.close()
        print(*(each.name for each in all_kernels() if each._entry))
    """
    assert sorted(run_python(code).split()) == sorted(warm_up.FIRST)


def test_a_cancelled_warm_up_reports_and_loads_nothing(monkeypatch):
    monkeypatch.setattr(warm_up.cache, "holds", lambda *_: False)
    monkeypatch.setattr(warm_up.Kernel, "load", lambda _: pytest.fail("loaded"))
    warm_up.warm_up(lambda *_: pytest.fail("reported"), lambda: True)


@pytest.mark.slow
def test_after_a_warm_up_no_process_needs_numba(tmp_path):
    code = """
        import sys
        from netbrew.kernels.warm_up import warm_up
        warm_up(lambda done, total: print(f"{done}/{total}"))
        print("numba" in sys.modules)
    """
    total = len(warm_up.FIRST) + 2
    cold = run_python(code, NETBREW_HOME=str(tmp_path)).split()
    assert cold == [*(f"{done}/{total}" for done in range(total + 1)), "True"]
    assert run_python(code, NETBREW_HOME=str(tmp_path)) == "False"
