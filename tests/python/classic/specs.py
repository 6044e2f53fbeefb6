"""Builds the specifications of classic models, some from fitted scikit-learn estimators."""

import tempfile
from pathlib import Path

import numpy as np
from coremltools.proto import FeatureTypes_pb2, Model_pb2

import russet

LEAF = 6


def describe(feature, name, kind):
    """`kind` is float, int, str, a length, {key type: float} or [item type]."""
    feature.name = name.removesuffix("?")
    feature.type.isOptional = name.endswith("?")
    scalars = {float: "double", int: "int64", str: "string"}
    if isinstance(kind, int):
        feature.type.multiArrayType.shape.append(kind)
        feature.type.multiArrayType.dataType = FeatureTypes_pb2.ArrayFeatureType.DOUBLE
    elif isinstance(kind, dict):
        getattr(feature.type.dictionaryType, f"{scalars[next(iter(kind))]}KeyType").SetInParent()
    elif isinstance(kind, list):
        getattr(feature.type.sequenceType, f"{scalars[kind[0]]}Type").SetInParent()
    else:
        getattr(feature.type, f"{scalars[kind]}Type").SetInParent()


def spec_of(inputs, outputs, **body):
    spec = Model_pb2.Model(specificationVersion=4, **body)
    for features, kinds in ((spec.description.input, inputs), (spec.description.output, outputs)):
        for name, kind in kinds.items():
            describe(features.add(), name, kind)
    return spec


def regressor(inputs, **body):
    spec = spec_of(inputs, {"y": float}, **body)
    spec.description.predictedFeatureName = "y"
    return spec


def classifier(inputs, key, **body):
    spec = spec_of(inputs, {"label": key, "scores": {key: float}}, **body)
    spec.description.predictedFeatureName = "label"
    spec.description.predictedProbabilitiesName = "scores"
    return spec


def labels(classes):
    classes = np.asarray(classes).tolist()
    return {
        f"{'string' if isinstance(classes[0], str) else 'int64'}ClassLabels": {"vector": classes}
    }


def pipeline(inputs, outputs, *stages):
    spec = spec_of(inputs, outputs, pipeline={"models": stages})
    spec.description.predictedFeatureName = stages[-1].description.predictedFeatureName
    spec.description.predictedProbabilitiesName = stages[-1].description.predictedProbabilitiesName
    return spec


def linear(inputs, weights, offset=0.0):
    return regressor(inputs, glmRegressor={"weights": [{"value": weights}], "offset": [offset]})


def with_feature_print():
    first = spec_of({"photo": 4}, {"print": 2}, visionFeaturePrint={"scene": {"version": 1}})
    return pipeline({"photo": 4}, {"y": float}, first, linear({"print": 2}, [1, 10]))


def branch(node, feature, value, if_true, if_false, *, test=0, tree=0, missing=False):
    return {
        "treeId": tree, "nodeId": node, "nodeBehavior": test, "branchFeatureIndex": feature,
        "branchFeatureValue": value, "trueChildNodeId": if_true, "falseChildNodeId": if_false,
        "missingValueTracksTrueChild": missing,
    }  # fmt: skip


def leaf(node, *values, tree=0):
    terms = [{"evaluationIndex": i, "evaluationValue": value} for i, value in enumerate(values)]
    return {"treeId": tree, "nodeId": node, "nodeBehavior": LEAF, "evaluationInfo": terms}


def ensemble(nodes, base=(0.0,)):
    return {"nodes": nodes, "numPredictionDimensions": len(base), "basePredictionValue": base}


def nodes_of(forest):
    nodes = []
    for index, estimator in enumerate(forest.estimators_):
        tree = estimator.tree_
        for i, (left, right) in enumerate(
            zip(tree.children_left, tree.children_right, strict=True)
        ):
            if left < 0:
                nodes.append(leaf(i, *tree.value[i, 0] / len(forest.estimators_), tree=index))
                continue
            missing = bool(tree.missing_go_to_left[i])
            nodes.append(
                branch(
                    i, tree.feature[i], tree.threshold[i], left, right, tree=index, missing=missing
                )
            )
    return nodes


def save(spec, folder, name="model.mlmodel"):
    path = Path(folder, name)
    path.write_bytes(spec.SerializeToString())
    return path


def load(spec, **options):
    with tempfile.TemporaryDirectory() as folder:
        return russet.Model(save(spec, folder), **options)


def table(rows=300, columns=5, classes=3, seed=0):
    """Numbers that fp32 holds, since scikit-learn's trees round to it, and a class for each row."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns)).astype(np.float32).astype(np.float64)
    mix = np.random.default_rng(1).normal(size=(columns, classes))
    return x, np.argmax(x @ mix + rng.normal(size=(rows, classes)), axis=1)


def score_matrix(outputs):
    return np.stack(list(outputs["scores"].values()), axis=1)
