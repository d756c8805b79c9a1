import numpy as np

from netbrew.inspection.structure import copy_arrays, describe
from tests.engine.inspection.helpers import make_solver


def look_up(members, *names):
    """By a member's name or the first word of its value. Gives it and its path."""
    path = []
    for name in names:
        path.append(
            next(n for n, m in enumerate(members) if name in (m.name, *m.value.split()[:1]))
        )
        member = members[path[-1]]
        members = member.children
    return member, tuple(path)


def test_members_have_caffes_names_and_values():
    solver = make_solver(settings="test_iter: 1 test_interval: 100")
    solver.step(2)
    tree = describe(solver)
    expected = {
        "conv": {"num_": 4, "bottom_dim_": 243, "top_dim_": 196, "out_spatial_dim_": 49}
        | {"conv_out_channels_": 4, "output_offset_": 196, "param_propagate_down_": "[true, true]"},
        "pool": {"channels_": 4, "height_": 7, "width_": 7, "pooled_height_": 4}
        | {"pooled_width_": 4, "kernel_h_": 3, "kernel_w_": 3, "max_idx_": "4×4×4×4"},
        "scores": {"M_": 4, "K_": 64, "N_": 3, "bias_multiplier_": 4},
        "loss": {"outer_num_": 4, "inner_num_": 1, "prob_": "4×3", "loss_": "[1]"}
        | {"softmax_bottom_vec_": "1 item", "softmax_top_vec_": "1 item"},
        "data": {"layer_need_backward_": "false"},
    }
    for layer, members in expected.items():
        for name, value in members.items():
            assert look_up(tree, "net_", "layers_", layer, name)[0].value == str(value), name
    assert look_up(tree, "iter_")[0].value == "2"
    assert look_up(tree, "GetLearningRate()")[0].value == "0.01"
    assert look_up(tree, "net_", "blobs_", "conv_relu_0_split_1")[0].memory >= 4 * 196 * 4
    assert look_up(tree, "test_nets_", "[0]", "layers_", "accuracy")
    assert len(look_up(tree, "net_", "bottom_vecs_", "sum")[0].children) == 2


def test_arrays_are_fetched_as_copies():
    solver = make_solver()
    solver.step(1)
    tree = describe(solver)
    mask, diff = copy_arrays(solver, look_up(tree, "net_", "layers_", "pool", "max_idx_")[1])
    live = solver.net.layer_dict["pool"].mask
    assert diff is None and np.array_equal(mask, live) and not np.shares_memory(mask, live)
    history = copy_arrays(solver, look_up(tree, "history_", "[0]")[1])[0]
    assert history.any() and np.array_equal(history, solver.history[0].data)
