import numpy as np
import pytest
from classic.specs import load, spec_of

import russet

COLOURS = {"stringCategories": {"vector": ["red", "green"]}}
TO_NUMBERS = {"stringToInt64Map": {"map": {"a": 2**60 + 1, "b": 2}}}
TO_TEXTS = {"int64ToStringMap": {"map": {2**60 + 1: "big"}}, "strValue": "other"}
NAN = float("nan")

# The stage, its input's and its output's kinds, an input, and the output or the complaint.
CASES = [
    ({"scaler": {"shiftValue": [1, 2], "scaleValue": [10]}}, 2, 2, [1, 1], [20, 30]),
    ({"scaler": {"shiftValue": [0.5]}}, int, float, 3, 3.5),
    ({"scaler": {}}, 2, 2, [1, 2, 3], ValueError("takes 2 numbers, but is given 3")),
    ({"scaler": {}}, float, float, "7", ValueError("'x' must be numbers")),
    ({"normalizer": {"normType": "L1"}}, 2, 2, [3, -1], [0.75, -0.25]),
    ({"normalizer": {"normType": "L2"}}, 2, 2, [3, -4], [0.6, -0.8]),
    ({"normalizer": {"normType": "LMax"}}, 2, 2, [4, 1], [1, 0.25]),
    ({"normalizer": {"normType": "L2"}}, 2, 2, [0, 0], [0, 0]),
    ({"imputer": {"imputedDoubleArray": {"vector": [7, 8]}}}, 2, 2, [1, NAN], [1, 8]),
    ({"imputer": {"imputedDoubleValue": 7, "replaceDoubleValue": -1}}, 2, 2, [-1, 0], [7, 0]),
    ({"imputer": {"imputedInt64Value": 7, "replaceInt64Value": 2**60}}, int, int, 2**60, 7),
    (
        {"imputer": {"imputedInt64Value": 7, "replaceInt64Value": 2**60}},
        int,
        int,
        2**60 + 1,
        2**60 + 1,
    ),
    ({"imputer": {"imputedStringValue": "n", "replaceStringValue": "?"}}, str, str, "?", "n"),
    (
        {"imputer": {"imputedStringDictionary": {"map": {"a": 1, "b": 2}}}},
        *({str: float}, {str: float}, {"b": NAN, "c": 3}, {"a": 1, "b": 2, "c": 3}),
    ),
    ({"oneHotEncoder": COLOURS}, str, 2, "green", [0, 1]),
    ({"oneHotEncoder": COLOURS}, str, 2, "blue", ValueError("'x' is 'blue', which is no category")),
    ({"oneHotEncoder": COLOURS | {"handleUnknown": "IgnoreUnknown"}}, str, 2, "blue", [0, 0]),
    ({"oneHotEncoder": COLOURS | {"outputSparse": True}}, str, {int: float}, "green", {1: 1}),
    ({"oneHotEncoder": {"int64Categories": {"vector": [5, 3]}}}, int, 2, 3.0, [0, 1]),
    (
        {"oneHotEncoder": {"int64Categories": {"vector": [3]}}},
        int,
        1,
        3.5,
        ValueError("whole number, not 3.5"),
    ),
    (
        {"dictVectorizer": {"stringToIndex": {"vector": list("acb")}}},
        {str: float},
        3,
        {"b": 4, "z": 1},
        [0, 0, 4],
    ),
    (
        {"dictVectorizer": {"int64ToIndex": {"vector": [9, 8]}}},
        {int: float},
        {int: float},
        {8: 2},
        {1: 2},
    ),
    (
        {"dictVectorizer": {"int64ToIndex": {"vector": [9]}}},
        {int: float},
        1,
        {"9": 2},
        ValueError("from whole numbers"),
    ),
    (
        {"featureVectorizer": {"inputList": [{"inputColumn": "x", "inputDimensions": 3}]}},
        {int: float},
        3,
        {2: 5},
        [0, 0, 5],
    ),
    (
        {"featureVectorizer": {"inputList": [{"inputColumn": "x", "inputDimensions": 3}]}},
        *({int: float}, 3, {3: 5}, ValueError("has the key 3, but takes 0 to 2")),
    ),
    ({"dictVectorizer": {"int64ToIndex": {"vector": [9]}}}, {str: float}, 1, {9: 2}, [2]),
    ({"categoricalMapping": TO_NUMBERS}, str, int, "a", 2**60 + 1),
    ({"categoricalMapping": TO_NUMBERS}, str, int, "c", ValueError("'c', which is no category")),
    ({"categoricalMapping": TO_NUMBERS}, [str], [int], ["b", "a"], [2, 2**60 + 1]),
    ({"categoricalMapping": TO_NUMBERS}, [str], [int], [], []),
    ({"categoricalMapping": TO_TEXTS}, [int], [str], [2**60, 2**60 + 1], ["other", "big"]),
    ({"arrayFeatureExtractor": {"extractIndex": [2, 0]}}, 3, 2, [4, 5, 6], [6, 4]),
    ({"arrayFeatureExtractor": {"extractIndex": [1]}}, 3, int, [4, 5, 6], 5),
    ({"identity": {}}, [str], [str], ["é", ""], ["é", ""]),
    ({"identity": {}}, int, int, 2**62 + 1, 2**62 + 1),
]


def plain(value):
    return value.tolist() if isinstance(value, (np.ndarray, np.generic)) else value


@pytest.mark.parametrize(("body", "takes", "gives", "given", "expected"), CASES)
def test_a_stage_alone_and_in_a_batch(body, takes, gives, given, expected):
    model = load(spec_of({"x": takes}, {"y": gives}, **body))
    if isinstance(expected, ValueError):
        with pytest.raises(russet.Error, match=str(expected)) as raised:
            model.predict({"x": given})
        assert raised.value.code == "bad_data"
        return
    assert plain(model.predict({"x": given})["y"]) == expected
    assert [plain(row) for row in model.predict_batch({"x": [given] * 3})["y"]] == [expected] * 3


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"scaler": {"scaleValue": [1, 2, 3]}}, "it reads 3 numbers, but its inputs hold 2"),
        ({"arrayFeatureExtractor": {"extractIndex": [2]}}, "it reads 3 numbers"),
        (
            {"featureVectorizer": {"inputList": [{"inputColumn": "z", "inputDimensions": 2}]}},
            "reads 'z'",
        ),
        ({"imputer": {"imputedStringValue": "a"}}, "not of its input's type"),
        (
            {"glmRegressor": {"weights": [{"value": [1, 2]}, {"value": [1]}]}},
            "has 1 numbers, not 2",
        ),
        (
            {"bayesianProbitRegressor": {}},
            "cannot run this kind of model: Bayesian probit regressor",
        ),
    ],
)
def test_what_cannot_run_says_why(body, message):
    with pytest.raises(russet.Error, match=message):
        load(spec_of({"x": 2}, {"y": 2}, **body))
