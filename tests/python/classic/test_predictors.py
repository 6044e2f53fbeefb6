import numpy as np
import pytest
from classic.specs import classifier, labels, linear, load, regressor, score_matrix, spec_of, table
from scipy.special import expit, log_ndtr, ndtr, softmax
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC, SVR

import russet

X, Y = table()
NEW = table(seed=2)[0]
KERNELS = {
    "linear": {"linearKernel": {}},
    "rbf": {"rbfKernel": {"gamma": 0.3}},
    "poly": {"polyKernel": {"gamma": 0.3, "degree": 3, "c": 0.5}},
    "sigmoid": {"sigmoidKernel": {"gamma": 0.3, "c": 0.5}},
}


def weights(rows, scale=1):
    matrix = np.random.default_rng(4).normal(size=(rows, 5)) * scale
    body = {"weights": [{"value": row} for row in matrix], "offset": range(rows)}
    return body, NEW @ matrix.T + np.arange(rows)


@pytest.mark.parametrize(
    ("transform", "link"), [("NoTransform", np.array), ("Logit", expit), ("Probit", ndtr)]
)
def test_a_linear_regressor_computes_in_doubles(transform, link):
    body, sums = weights(2)
    spec = spec_of({"x": 5}, {"y": 2}, glmRegressor=body | {"postEvaluationTransform": transform})
    np.testing.assert_allclose(
        load(spec).predict_batch(NEW)["y"], link(sums), rtol=1e-11, atol=1e-14
    )


@pytest.mark.parametrize(
    ("rows", "scale", "encoding", "transform", "expected"),
    [
        (1, 1, "OneVsRest", "Logit", lambda s: np.hstack([expit(-s), expit(s)])),
        (1, 1, "ReferenceClass", "Probit", lambda s: np.hstack([ndtr(-s), ndtr(s)])),
        (3, 1, "OneVsRest", "Logit", lambda s: expit(s) / expit(s).sum(axis=1, keepdims=True)),
        (3, 100, "OneVsRest", "Probit", lambda s: softmax(log_ndtr(s), axis=1)),
        (2, 1, "ReferenceClass", "Logit", lambda s: softmax(np.pad(s, [(0, 0), (1, 0)]), axis=1)),
    ],
)
def test_a_linear_classifier(rows, scale, encoding, transform, expected):
    body, sums = weights(rows, scale)
    wanted = expected(sums)
    body |= {"classEncoding": encoding, "postEvaluationTransform": transform}
    spec = classifier({"x": 5}, int, glmClassifier=body | labels(range(wanted.shape[1])))
    outputs = load(spec).predict_batch(NEW)
    np.testing.assert_allclose(score_matrix(outputs), wanted, atol=1e-6 if scale > 1 else 1e-12)
    raw = np.pad(sums, [(0, 0), (wanted.shape[1] - rows, 0)])
    np.testing.assert_array_equal(outputs["label"], raw.argmax(axis=1))


def test_no_class_is_chosen_from_scores_that_are_not_numbers():
    body = {"weights": [{"value": [np.inf]}], "offset": [0]}
    with pytest.raises(russet.Error, match="a score is not a number"):
        load(classifier({"x": float}, int, glmClassifier=body)).predict({"x": 0})


def test_a_missing_value_names_its_row_and_its_input():
    model = load(linear({"a": float, "b": float}, [1, 2]))
    with pytest.raises(russet.Error, match="row 5000: 'b' has a missing value"):
        model.predict_batch({"a": np.ones(6000), "b": np.where(np.arange(6000) < 5000, 1, np.nan)})
    with pytest.raises(russet.Error, match="'b' has 2 rows, but 'a' has 1"):
        model.predict_batch({"a": [1], "b": [1, 2]})
    assert len(model.predict_batch({"a": [], "b": []})["y"]) == 0


@pytest.mark.parametrize("kernel", KERNELS)
def test_a_sparse_support_vector_regressor(kernel):
    sparse = np.where(X > 0, X, 0)
    fitted = SVR(kernel=kernel, gamma=0.3, coef0=0.5).fit(sparse, Y)
    vectors = [
        {"nodes": [{"index": i + 1, "value": row[i]} for i in np.flatnonzero(row)]}
        for row in fitted.support_vectors_
    ]
    body = {"kernel": KERNELS[kernel], "sparseSupportVectors": {"vectors": vectors}}
    body |= {"coefficients": {"alpha": fitted.dual_coef_[0]}, "rho": -fitted.intercept_[0]}
    model = load(regressor({"x": 5}, supportVectorRegressor=body))
    np.testing.assert_allclose(model.predict_batch(NEW)["y"], fitted.predict(NEW), atol=1e-9)


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("probability", [False, True])
def test_a_support_vector_classifier(probability):
    x, y = table(classes=4)
    fitted = SVC(gamma=0.3, probability=probability, random_state=0).fit(x, y)
    body = {
        "kernel": KERNELS["rbf"],
        "numberOfSupportVectorsPerClass": fitted.n_support_,
        "denseSupportVectors": {"vectors": [{"values": row} for row in fitted.support_vectors_]},
        "coefficients": [{"alpha": row} for row in fitted.dual_coef_],
        "rho": -fitted.intercept_,
        **({"probA": fitted.probA_, "probB": fitted.probB_} if probability else {}),
    }
    outputs = load(
        classifier({"x": 5}, int, supportVectorClassifier=body | labels(range(4)))
    ).predict_batch(NEW)
    if probability:
        np.testing.assert_allclose(score_matrix(outputs), fitted.predict_proba(NEW), atol=1e-9)
    else:
        np.testing.assert_array_equal(outputs["label"], fitted.predict(NEW))


def neighbors(points, classes, **more):
    index = {"numberOfDimensions": 5, "floatSamples": [{"vector": row} for row in points]}
    body = {
        "nearestNeighborsIndex": index,
        "numberOfNeighbors": {"defaultValue": 4},
        **classes,
        **more,
    }
    return load(classifier({"x": 5}, int, kNearestNeighborsClassifier=body))


@pytest.mark.parametrize(
    ("weighting", "rule"),
    [("uniformWeighting", "uniform"), ("inverseDistanceWeighting", "distance")],
)
def test_nearest_neighbors(weighting, rule):
    fitted = KNeighborsClassifier(4, weights=rule, metric="sqeuclidean").fit(X, Y)
    outputs = neighbors(X, labels(Y), **{weighting: {}}).predict_batch(NEW)
    np.testing.assert_allclose(score_matrix(outputs), fitted.predict_proba(NEW), atol=1e-9)
    np.testing.assert_array_equal(outputs["label"], fitted.predict(NEW))


def test_an_exact_match_and_no_neighbors_at_all():
    exact = neighbors(X, labels(Y), inverseDistanceWeighting={}).predict({"x": X[0]})
    assert exact["scores"][Y[0]] == 1
    assert neighbors([], {}, defaultInt64Label=7).predict({"x": X[0]}) == {
        "label": 7,
        "scores": {7: 1},
    }


def test_a_recommender():
    similar = {0: {1: 0.5, 2: 0.25}, 1: {0: 0.5, 3: 2.0}, 3: {}}
    body = {
        "itemItemSimilarities": [
            {
                "itemId": item,
                "itemScoreAdjustment": 1.5 if item == 3 else 0,
                "similarItemList": [{"itemId": k, "similarityScore": v} for k, v in others.items()],
            }
            for item, others in similar.items()
        ],
        "itemStringIds": {"vector": list("abcd")},
        "itemInputFeatureName": "seen",
        "numRecommendationsInputFeatureName": "k",
        "itemRestrictionInputFeatureName": "only",
        "itemExclusionInputFeatureName": "never",
        "recommendedItemListOutputFeatureName": "items",
        "recommendedItemScoreOutputFeatureName": "scores",
    }
    inputs = {"seen": {str: float}, "k?": int, "only?": [str], "never?": [str]}
    model = load(
        spec_of(inputs, {"items": [str], "scores": {str: float}}, itemSimilarityRecommender=body)
    )
    seen = {"seen": {"a": 2, "b": 3, "unknown": 9}}
    assert model.predict(seen) == {"items": ["d", "c"], "scores": {"d": 3.0, "c": 0.5}}
    assert model.predict(seen | {"k": 2, "never": ["d"]})["items"] == ["a", "b"]
    assert model.predict(seen | {"only": ["c"]})["items"] == ["c"]
    assert len(model.predict(seen | {"k": 0})["items"]) == 0
