"""Classic models through each command."""

import csv
import json

import numpy as np
import pytest
from api.command import command
from classic.specs import (
    branch,
    classifier,
    ensemble,
    labels,
    leaf,
    linear,
    pipeline,
    save,
    spec_of,
)
from neural_network.networks import network, random

import russet

INPUTS = {"size": float, "colour": str}


def shop(tmp_path):
    """Large red things are dear, and so are red ones of unknown size."""
    colours = spec_of(
        {"colour": str}, {"hot": 2}, oneHotEncoder={"stringCategories": {"vector": ["red", "blue"]}}
    )
    columns = [
        {"inputColumn": "size", "inputDimensions": 1},
        {"inputColumn": "hot", "inputDimensions": 2},
    ]
    joined = spec_of(
        {"size": float, "hot": 2}, {"all": 3}, featureVectorizer={"inputList": columns}
    )
    nodes = [
        branch(0, 0, 1.5, 1, 2),
        leaf(1, 0),
        branch(2, 1, 0.5, 3, 4),
        leaf(3, 0.25),
        leaf(4, 1),
    ]
    body = {"treeEnsemble": ensemble(nodes), **labels(["cheap", "dear"])}
    last = classifier({"all": 3}, str, treeEnsembleClassifier=body)
    return save(
        pipeline(INPUTS, {"label": str, "scores": {str: float}}, colours, joined, last), tmp_path
    )


def write(path, text):
    path.write_text(text, "utf-8")
    return path


def test_a_table_with_gaps_is_run_evaluated_compared_checked_and_timed(tmp_path):
    model = shop(tmp_path)
    rows = "1,5;red;cheap\n2;red;dear\n;red;dear\nNA;blue;dear\n" * 150
    data = write(tmp_path / "rows.csv", "Size;Colour;label\n" + rows)
    assert command("run", model, "--data", data, "-o", tmp_path / "out.csv").returncode == 0
    results = list(csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines()))
    assert [row["label"] for row in results] == ["cheap", "dear", "dear", "cheap"] * 150
    assert (results[599]["sample"], results[599]["scores[dear]"]) == (f"{data}:601", "0.25")
    assert json.loads(command("evaluate", model, "--data", data, "--json").stdout)["top1"] == 0.75
    assert (
        json.loads(command("compare", model, model, "--data", data, "--json").stdout)["agreement"]
        == 1
    )
    assert command("check", model, "--data", data).returncode == 0
    assert command("bench", model, "--data", data, "--runs", "3").returncode == 0
    assert russet.inspect(model)["stages"] == [
        "one-hot encoder",
        "feature vectorizer",
        "tree ensemble classifier",
    ]


def test_an_unknown_category_names_its_line_and_leaves_no_output(tmp_path):
    data = write(tmp_path / "rows.csv", "size,colour\n" + "1,red\n" * 300 + "1,pink\n")
    result = command("run", shop(tmp_path), "--data", data, "-o", tmp_path / "out.csv")
    assert result.returncode == 2
    assert f"{data}:302" in result.stderr
    assert "'colour' is 'pink', which is no category" in result.stderr
    assert not (tmp_path / "out.csv").exists()


def test_a_regressor_is_evaluated_on_its_errors(tmp_path):
    model = save(linear({"a": float, "n": int}, [2, 3], 1), tmp_path)
    data = write(tmp_path / "rows.csv", "a,n,y\n1,1,6\n0.5,2.0,12\n")
    assert russet.evaluate(model, data).figures["mae"].value == 2
    with pytest.raises(russet.Error, match="the cell for the input 'a' is empty"):
        russet.run(model, write(tmp_path / "gap.csv", "a,n\n,1\n"))


def test_dictionaries_and_sequences_are_json_in_tables(tmp_path):
    kinds = {"words": {str: float}, "tags": [str]}
    model = save(spec_of(kinds, {"same": {str: float}, "also": [str]}, identity={}), tmp_path)
    rows = [{"words": {"a": 1.5}, "tags": ['x"', "y"]}, {"words": {"b": 2, "c": 3}, "tags": []}]
    data = write(tmp_path / "rows.jsonl", "\n".join(map(json.dumps, rows)))
    expected = [{"same": row["words"], "also": row["tags"]} for row in rows]
    printed = json.loads(command("run", model, "--data", data, "--json").stdout)
    assert [result["outputs"] for result in printed["results"]] == expected
    russet.run(model, data, tmp_path / "out.npz")
    with np.load(tmp_path / "out.npz") as stored:
        assert [
            {name: json.loads(stored[name][i]) for name in stored} for i in range(2)
        ] == expected
    assert russet.compare(model, model, data)["outputs"][0]["top1_agreement"] == 1
    refused = command("run", model, "--input", "words={}", "--input", "tags=x y")
    assert 'takes JSON such as ["red", "blue"]' in refused.stderr


def test_quantize_passes_classic_stages_through(tmp_path):
    scaler = spec_of({"x": 64}, {"scaled": 64}, scaler={"scaleValue": [0.1]})
    net = network({"scaled": (64,)}, {"hidden": (64,)})
    net.add_inner_product("dense", random(64, 64), None, 64, 64, False, "scaled", "hidden")
    last = linear({"hidden": 64}, np.ones(64))
    path = save(pipeline({"x": 64}, {"y": float}, scaler, net.spec, last), tmp_path)
    samples = [{"x": random(64, seed=i)} for i in range(40)]
    report = russet.quantize(path, samples, tmp_path / "small.mlpackage")
    assert any(op.weights_quantized for op in report.ops)
    with russet.Model(tmp_path / "small.mlpackage") as small:
        assert small.interface.inputs[0].dtype == "fp64"
        x = np.stack([sample["x"] for sample in samples])
        np.testing.assert_allclose(
            small.predict_batch(x)["y"], (0.1 * x @ random(64, 64).T).sum(axis=1), atol=0.4
        )
    with pytest.raises(russet.Error, match="cannot quantize this kind of model: linear regressor"):
        russet.quantize(save(last, tmp_path), None, tmp_path / "no.mlpackage", activations="none")
