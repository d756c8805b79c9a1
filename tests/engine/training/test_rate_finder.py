from netbrew.project.templates import from_template
from netbrew.training.rate_finder import find_rate


def test_the_suggested_rate_learns_whatever_the_solver_had():
    project = from_template("mlp")
    project.solver.set_field(None, "base_lr", 50)
    project.solver.set_field(None, "base_lr", find_rate(project.job().plan).suggestion)
    project.solver.set_field(None, "max_iter", 500)
    assert project.train().record.best.value > 0.75


def test_no_rate_is_suggested_for_a_net_that_cannot_learn():
    project = from_template("mlp")
    project.net.set_field("hidden2", "inner_product_param.weight_filler.type", "constant")
    test = find_rate(project.job().plan)
    assert (test.suggestion, len(test.losses) > 30, project.runs()) == (None, True, [])
