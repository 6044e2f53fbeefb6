import itertools
import operator

import numpy as np
import pytest
from classic.specs import (
    branch,
    classifier,
    ensemble,
    labels,
    leaf,
    load,
    nodes_of,
    regressor,
    save,
    score_matrix,
    table,
)
from scipy.special import expit, softmax
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import russet

TESTS = [operator.le, operator.lt, operator.ge, operator.gt, operator.eq, operator.ne]
EDGES = [-np.inf, -1.5, -5e-324, -0.0, 0.0, 5e-324, 1.5, np.nextafter(1.5, 2), np.inf, np.nan]


def trees(nodes, inputs=None):
    return regressor(inputs or {"x": 2}, treeEnsembleRegressor={"treeEnsemble": ensemble(nodes)})


def with_gaps(x):
    return np.where(np.random.default_rng(3).random(x.shape) < 0.1, np.nan, x)


def test_a_deep_forest_with_missing_values_predicts_as_scikit_learn():
    x, _ = table(2000)
    forest = RandomForestRegressor(7, random_state=0).fit(with_gaps(x), np.sin(x).sum(axis=1))
    assert min(tree.get_depth() for tree in forest.estimators_) > 16
    rows = with_gaps(table(9001, seed=5)[0])
    results = [
        load(trees(nodes_of(forest), {"x": 5}), threads=n).predict_batch(rows)["y"] for n in (1, 3)
    ]
    np.testing.assert_allclose(results[0], forest.predict(rows), rtol=1e-12, atol=1e-12)
    np.testing.assert_array_equal(*results)


def test_a_classifier_gives_the_same_for_a_row_as_for_a_batch():
    x, y = table()
    forest = RandomForestClassifier(9, max_depth=4, random_state=0).fit(
        x, np.array(["a", "b", "c"])[y]
    )
    body = {"treeEnsemble": ensemble(nodes_of(forest), [0] * 3), **labels(forest.classes_)}
    model = load(classifier(dict.fromkeys("pqrst", float), str, treeEnsembleClassifier=body))
    outputs = model.predict_batch(x)
    assert outputs["label"] == forest.predict(x).tolist()
    np.testing.assert_allclose(score_matrix(outputs), forest.predict_proba(x), atol=1e-12)
    assert model.predict(dict(zip("pqrst", x[7], strict=True))) == {
        "label": outputs["label"][7],
        "scores": {name: scores[7] for name, scores in outputs["scores"].items()},
    }


@pytest.mark.parametrize(("test", "missing"), list(itertools.product(range(6), [False, True])))
def test_each_comparison_at_the_edges_of_the_doubles(test, missing):
    nodes = []
    for tree, value in enumerate(EDGES):
        nodes += [branch(0, 0, value, 1, 2, test=test, tree=tree, missing=missing)]
        nodes += [leaf(1, 2.0**tree, tree=tree), leaf(2, 0, tree=tree)]
    expected = [
        sum(
            2**tree
            for tree, value in enumerate(EDGES)
            if (missing if np.isnan(x) else TESTS[test](x, value))
        )
        for x in EDGES
    ]
    assert load(trees(nodes, {"x": float})).predict_batch(np.array(EDGES))["y"].tolist() == expected


@pytest.mark.parametrize(
    ("transform", "sums", "expected"),
    [
        ("NoTransform", [0.25], [0.75, 0.25]),
        ("Regression_Logistic", [0.25], [expit(-0.25), expit(0.25)]),
        ("Classification_SoftMax", [1000, 1001, 999], softmax([1, 2, 0])),
        ("Classification_SoftMaxWithZeroClassReference", [-1, -2], softmax([0, -1, -2])),
    ],
)
def test_transforms(transform, sums, expected):
    body = {
        "treeEnsemble": ensemble([leaf(0, *sums)], [0] * len(sums)),
        "postEvaluationTransform": transform,
    }
    body |= labels(range(10, 10 + len(expected)))
    outputs = load(classifier({"x": float}, int, treeEnsembleClassifier=body)).predict({"x": 0})
    assert outputs["label"] == 10 + np.argmax(expected)
    np.testing.assert_allclose(list(outputs["scores"].values()), expected, rtol=1e-12)


def test_an_optional_input_that_is_left_out_is_missing():
    nodes = [branch(0, 1, 0.0, 1, 2, missing=True), leaf(1, 10), leaf(2, 20)]
    model = load(trees(nodes, {"a": float, "b?": float}))
    assert (model.predict({"a": 1})["y"], model.predict({"a": 1, "b": 1})["y"]) == (10, 20)
    with pytest.raises(russet.Error, match="the input 'a' is missing"):
        model.predict({"b": 1})


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ([branch(0, 0, 0, 1, 2), leaf(1, 1)], "node 0 of tree 0 leads to node 2, which is missing"),
        (
            [branch(0, 0, 0, 1, 2), branch(1, 0, 0, 0, 3), leaf(2, 1), leaf(3, 1)],
            "on or under a cycle",
        ),
        (
            [branch(0, 0, 0, 1, 2), branch(1, 0, 0, 1, 3), leaf(2, 1), leaf(3, 1)],
            "node 1 .* reached twice",
        ),
        ([branch(0, 2, 0, 1, 2), leaf(1, 1), leaf(2, 1)], "the feature at 2, but there are only 2"),
        ([leaf(0, 1), leaf(1, 1)], "node 1 of tree 0 is a second root"),
        ([leaf(0, 1), leaf(0, 1)], "node 0 of tree 0 is given twice"),
        ([leaf(0, 1, 2)], "adds to a dimension that the prediction lacks"),
    ],
)
def test_a_broken_tree_is_described_and_named_but_not_run(nodes, message, tmp_path):
    path = save(trees(nodes), tmp_path)
    assert russet.inspect(path)["kind"] == "tree ensemble regressor"
    assert [finding.rule for finding in russet.check(path).findings] == ["malformed-model"]
    with pytest.raises(russet.Error, match=message) as raised:
        russet.Model(path)
    assert (raised.value.code, raised.value.place.file) == ("bad_model", str(path))


def test_a_chain_of_many_nodes_needs_no_deep_stack():
    depth = 50_000
    nodes = [branch(2 * i, 0, i, 2 * i + 1, 2 * i + 2) for i in range(depth)]
    nodes += [leaf(2 * i + 1, i) for i in range(depth)] + [leaf(2 * depth, -1)]
    x = np.array([3.5, depth - 1.5, depth])
    assert load(trees(nodes, {"x": float})).predict_batch(x)["y"].tolist() == [4, depth - 1, -1]
