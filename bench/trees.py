"""Times a boosted ensemble on a large table, beside XGBoost and ONNX Runtime."""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import coremltools as ct
import numpy as np
import onnx
import onnxruntime
import xgboost

import russet
from bench.report import Row, hardware, print_table
from bench.turns import milliseconds, take_turns

FEATURES = 30


def table(rows: int, seed: int) -> tuple[Any, Any]:
    x = np.random.default_rng(seed).normal(size=(rows, FEATURES)).astype(np.float32)
    return x, np.sin(x * np.roll(x, 1, axis=1)).sum(axis=1) + x[:, 0]


def core_ml_spec(booster: Any) -> Any:
    """With one array for its input, and with thresholds as the fp32 numbers that XGBoost has."""
    spec = ct.converters.xgboost.convert(booster, [f"f{i}" for i in range(FEATURES)]).get_spec()
    for node in spec.treeEnsembleRegressor.treeEnsemble.nodes:
        node.branchFeatureValue = np.float32(node.branchFeatureValue)
    del spec.description.input[1:]
    array = spec.description.input[0].type.multiArrayType
    array.shape.append(FEATURES)
    array.dataType = array.FLOAT32
    return spec


def onnx_model(ensemble: Any) -> bytes:
    nodes = ensemble.nodes
    leaves = [node for node in nodes if node.evaluationInfo]
    op = onnx.helper.make_node(
        "TreeEnsembleRegressor",
        ["x"],
        ["y"],
        domain="ai.onnx.ml",
        n_targets=1,
        base_values=list(ensemble.basePredictionValue),
        nodes_treeids=[node.treeId for node in nodes],
        nodes_nodeids=[node.nodeId for node in nodes],
        nodes_featureids=[node.branchFeatureIndex for node in nodes],
        nodes_values=[node.branchFeatureValue for node in nodes],
        nodes_modes=["LEAF" if node.evaluationInfo else "BRANCH_LT" for node in nodes],
        nodes_truenodeids=[node.trueChildNodeId for node in nodes],
        nodes_falsenodeids=[node.falseChildNodeId for node in nodes],
        target_treeids=[leaf.treeId for leaf in leaves],
        target_nodeids=[leaf.nodeId for leaf in leaves],
        target_ids=[0] * len(leaves),
        target_weights=[leaf.evaluationInfo[0].evaluationValue for leaf in leaves],
    )
    x, y = (onnx.helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None) for name in "xy")
    opsets = [onnx.helper.make_opsetid("", 17), onnx.helper.make_opsetid("ai.onnx.ml", 3)]
    graph = onnx.helper.make_graph([op], "trees", [x], [y])
    return bytes(
        onnx.helper.make_model(graph, opset_imports=opsets, ir_version=9).SerializeToString()
    )


def contenders(booster: Any, path: Path, threads: int) -> dict[str, Callable[[Any], Any]]:
    model = russet.Model(path, threads=threads)
    booster.set_param("nthread", threads)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    ensemble = ct.utils.load_spec(str(path)).treeEnsembleRegressor.treeEnsemble
    session = onnxruntime.InferenceSession(onnx_model(ensemble), options)
    return {
        "Russet": lambda x: model.predict_batch(x)["target"],
        "XGBoost": booster.inplace_predict,
        "ONNX Runtime": lambda x: session.run(None, {"x": x})[0].ravel(),
    }


def measure(depth: int, args: argparse.Namespace) -> Iterator[Row]:
    settings = {"max_depth": depth, "eta": 0.05, "base_score": 0.5}
    booster = xgboost.train(settings, xgboost.DMatrix(*table(10_000, 0)), args.trees)
    x = table(args.rows, 1)[0]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trees.mlmodel")
        path.write_bytes(core_ml_spec(booster).SerializeToString())
        for threads in args.threads:
            runners = contenders(booster, path, threads)
            ours, *theirs = (run(x) for run in runners.values())
            timers = {name: partial(milliseconds, partial(run, x)) for name, run in runners.items()}
            yield {
                "Depth": depth,
                "Threads": threads,
                "Largest difference": f"{max(np.abs(ours - each).max() for each in theirs):.0e}",
                **take_turns(timers, args.rounds, "ms"),
            }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trees", type=int, default=500)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--depths", type=int, nargs="+", default=[6, 10])
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--rounds", type=int, default=5)
    args = parser.parse_args()
    print(f"{hardware()}; XGBoost {xgboost.__version__}, ONNX Runtime {onnxruntime.__version__}")
    rows = (row for depth in args.depths for row in measure(depth, args))
    print_table(f"{args.trees} trees on {args.rows} rows", rows)


if __name__ == "__main__":
    main()
