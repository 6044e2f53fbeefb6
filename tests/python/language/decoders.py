"""One tiny transformer, in NumPy and in each layout. Each layout is built once."""

import functools
import gc
import shutil
import tempfile
from pathlib import Path

import coremltools as ct
import numpy as np
import yaml
from coremltools.converters.mil import Builder as mb  # noqa: N813
from coremltools.converters.mil.mil import Function, Program, get_new_symbol, types
from scipy import special
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

gc.freeze()

# The context is longer than the blocks in which a prompt is fed, and no multiple of the batch.
VOCABULARY, WIDTH, LAYERS, CONTEXT, BATCH, WINDOW = 301, 16, 2, 300, 16, 20
# With ten parts or more, their names do not sort as their numbers do.
HEAD_PARTS = 11
END = "<|endoftext|>"
STORY = "The quick brown fox jumps over the lazy dog. Grüße, 世界 🙂! " * 20
_FOLDER = tempfile.TemporaryDirectory()


@functools.cache
def weights(flaw=None):
    """`noisy` changes one weight of the second layer, and `huge` makes it overflow fp16."""
    random = np.random.default_rng(0)
    shapes = {
        "tokens": (VOCABULARY, WIDTH),
        "places": (CONTEXT, WIDTH),
        "head": (VOCABULARY, WIDTH),
    }
    shapes |= {f"{kind}{i}": (WIDTH, WIDTH) for kind in "qkvo" for i in range(LAYERS)}
    found = {name: 0.4 * random.standard_normal(shape) for name, shape in shapes.items()}
    if flaw == "noisy":
        found["v1"] += 0.3 * random.standard_normal((WIDTH, WIDTH))
    if flaw == "huge":
        found["v1"] = np.sign(found["v1"]) * 60000
    return {name: value.astype(np.float16) for name, value in found.items()}


def logits_of(ids, flaw=None, window=CONTEXT):
    w = {name: value.astype(np.float64) for name, value in weights(flaw).items()}

    def norm(x):
        return (x - x.mean(-1, keepdims=True)) / np.sqrt(x.var(-1, keepdims=True) + 1e-3)

    age = np.subtract.outer(np.arange(len(ids)), np.arange(len(ids)))
    mask = np.where((age >= 0) & (age < window), 0, -np.inf)
    x = w["tokens"][ids] + w["places"][: len(ids)]
    for i in range(LAYERS):
        q, k, v = (norm(x) @ w[f"{kind}{i}"].T for kind in "qkv")
        x = x + np.tanh(special.softmax(q @ k.T / 16 + mask, axis=-1) @ v @ w[f"o{i}"].T / 4)
    return norm(x) @ w["head"].T


def some_ids(count, seed=0):
    return np.random.default_rng(seed).integers(0, VOCABULARY, count).tolist()


@functools.cache
def tokenizer(size=VOCABULARY):
    trained = Tokenizer(models.BPE())
    trained.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    trained.decoder = decoders.ByteLevel()
    options = {"initial_alphabet": pre_tokenizers.ByteLevel.alphabet(), "special_tokens": [END]}
    trainer = trainers.BpeTrainer(vocab_size=size, show_progress=False, **options)
    trained.train_from_iterator([STORY, Path(__file__).read_text("utf-8")], trainer)
    return trained


def _norm(x):
    return mb.layer_norm(x=x, axes=[-1], epsilon=np.float16(1e-3))


def _layer(x, i, mask, remember=lambda x, _: x, flaw=None):
    """`remember` turns the new keys or values into all of them."""
    w, normed = weights(flaw), _norm(x)
    q, k, v = (mb.linear(x=normed, weight=w[f"{n}{i}"], name=f"{n}{i}") for n in "qkv")
    k, v = remember(k, 2 * i), remember(v, 2 * i + 1)
    scores = mb.mul(x=mb.matmul(x=q, y=k, transpose_y=True), y=np.float16(1 / 16))
    mixed = mb.matmul(x=mb.softmax(x=mb.add(x=scores, y=mask)), y=v, name=f"mixed{i}")
    change = mb.tanh(x=mb.mul(x=mb.linear(x=mixed, weight=w[f"o{i}"]), y=np.float16(1 / 4)))
    return mb.add(x=x, y=change, name=f"layer{i}")


def _rows(table, indices):
    return mb.gather(x=weights()[table], indices=indices)


def _size(x, axis):
    return mb.gather(x=mb.shape(x=x), indices=axis)


def _vector(*values):
    return mb.concat(values=list(values), axis=0)


def _cache(state, start, end, keys):
    def remember(new, row):
        begin, stop = _vector(row, start, 0), _vector(row + 1, end, WIDTH)
        updated = mb.slice_update(x=mb.read_state(input=state), update=new, begin=begin, end=stop)
        whole = mb.coreml_update_state(state=state, value=updated)
        return mb.slice_by_index(x=whole, begin=[row, 0, 0], end=_vector(row + 1, keys, WIDTH))

    return remember


def _ints(*shape):
    return mb.placeholder(shape, types.int32)


def _halves(*shape):
    return mb.placeholder(shape, types.fp16)


def _state(length=CONTEXT):
    return mb.state_tensor_placeholder((2 * LAYERS, length, WIDTH), types.fp16)


def _function(build, **inputs):
    with Function(inputs, opset_version=ct.target.iOS18) as function:
        function.set_outputs(build(*function.inputs.values()))
    return function


def _save(path, inputs=None, **functions):
    program = Program()
    for name, function in functions.items():
        program.add_function(name, function)
    program.default_function_name = next(iter(functions))
    program.export_as_multifunction = len(functions) > 1
    ct.convert(
        program,
        inputs=inputs,
        minimum_deployment_target=ct.target.iOS18,
        compute_precision=ct.precision.FLOAT32,
        pass_pipeline=ct.PassPipeline.EMPTY,
        skip_model_load=True,
    ).save(str(path))
    return path


def _built(write):
    """Gives `write` a new folder with the tokenizer in it, once for each set of arguments."""

    @functools.cache
    def path_of(*arguments, **options):
        folder = Path(tempfile.mkdtemp(dir=_FOLDER.name))
        tokenizer().save(str(folder / "tokenizer.json"))
        return write(folder, *arguments, **options) or folder

    return path_of


def copy_of(model, folder):
    """The folder that `model` is or lies in, to be changed."""
    return Path(shutil.copytree(model.parent if model.suffix else model, folder / "copy"))


@_built
def stateful(folder, ids="inputIds", mask="causalMask", output="logits", flaw=None):
    """As swift-transformers has it: the mask's shape says where the new tokens go."""

    def build(tokens, causal, state):
        end = _size(causal, 3)
        start = mb.sub(x=end, y=_size(tokens, 1))
        places = _rows("places", mb.range_1d(start=start, end=end, step=1))
        x, rows = mb.add(x=_rows("tokens", tokens), y=places), mb.squeeze(x=causal, axes=[0])
        for i in range(LAYERS):
            x = _layer(x, i, rows, _cache(state, start, end, end), flaw)
        return [mb.linear(x=_norm(x), weight=weights()["head"], name=output)]

    new, keys = get_new_symbol(), get_new_symbol()
    inputs = {ids: _ints(1, new), mask: _halves(1, 1, new, keys), "cache": _state()}
    new, keys = ct.RangeDim(1, CONTEXT), ct.RangeDim(1, CONTEXT)
    shapes = [ct.TensorType(ids, (1, new), np.int32), ct.TensorType(mask, (1, 1, new, keys))]
    return _save(folder / "model.mlpackage", shapes, main=_function(build, **inputs))


@_built
def stateless(folder, lengths=None, padding_mask=False, ending="logits"):
    """`lengths` are the only ones that it takes, if given."""

    def build(tokens, padding=None):
        places = mb.range_1d(start=0, end=_size(tokens, 1), step=1)
        is_later = mb.greater(x=places, y=mb.expand_dims(x=places, axes=[1]))
        mask = mb.mul(x=mb.cast(x=is_later, dtype="fp16"), y=np.float16(-1e4))
        x = mb.add(x=_rows("tokens", tokens), y=_rows("places", places))
        if padding is not None:
            # This does nothing if the mask has a 1 for each real token.
            real = mb.expand_dims(x=mb.cast(x=padding, dtype="fp16"), axes=[2])
            x = mb.mul(x=x, y=real)
        for i in range(LAYERS):
            x = _layer(x, i, mask)
        x = _norm(x)
        if ending == "last":
            x = mb.gather(x=x, indices=[-1], axis=1)
        x = mb.matmul(x=x, y=weights()["head"].T.copy())
        if ending == "probabilities":
            return [mb.softmax(x=x, name="token_scores")]
        if ending == "reshaped":
            x = mb.reshape(x=x, shape=[-1, VOCABULARY])
        return [mb.identity(x=x, name="logits")]

    size, shape = get_new_symbol(), (1, ct.RangeDim(1, CONTEXT))
    if lengths is not None and len(lengths) == 1:
        size, shape = lengths[0], (1, *lengths)
    elif lengths is not None:
        shape = ct.EnumeratedShapes([(1, length) for length in lengths])
    names = ["input_ids", "attention_mask"][: 1 + padding_mask]
    function = _function(build, **{name: _ints(1, size) for name in names})
    shapes = [ct.TensorType(name, shape, np.int32) for name in names]
    return _save(folder / "model.mlpackage", shapes, main=function)


def _head(x, argmax=None):
    """As 1x1 convolutions, each for a part of the vocabulary."""
    x = mb.expand_dims(x=mb.transpose(x=x, perm=[0, 2, 1]), axes=[2])
    parts = []
    for i, rows in enumerate(np.array_split(weights()["head"], HEAD_PARTS), 1):
        part = mb.squeeze(x=mb.conv(x=x, weight=rows[:, :, None, None]), axes=[2])
        parts.append(mb.transpose(x=part, perm=[0, 2, 1], name=f"logits{i}"))
    if argmax == "each":
        indices = [mb.reduce_argmax(x=mb.squeeze(x=part, axes=[0])) for part in parts]
        values = [mb.reduce_max(x=part, axes=[1, 2]) for part in parts]
        return [
            mb.concat(values=indices, axis=0, name="argmax_idx"),
            mb.concat(values=values, axis=0, name="argmax_val"),
        ]
    if argmax == "stacked":
        lowest, most = np.float16(-65504), parts[0].shape[2]
        even = [
            p if p.shape[2] == most else mb.pad(x=p, pad=[0, 1], constant_val=lowest) for p in parts
        ]
        stacked = mb.squeeze(x=mb.concat(values=even, axis=1), axes=[0])
        return [
            mb.reduce_argmax(x=stacked, name="argmax_idx"),
            mb.reduce_max(x=stacked, axes=[1], name="argmax_val"),
        ]
    return parts


def _chunk(count, layers, finish, *, from_ids=False, writes="slice", flaw=None):
    """`writes` says how the cache is written: in a slice, by a mask, or as a sliding window."""
    keys = WINDOW if writes in ("filling", "shifting") else CONTEXT

    def build(x, positions, causal, current, state, update=None):
        start, mask = mb.gather(x=current, indices=0), mb.squeeze(x=causal, axes=[0])
        mask = mb.slice_by_size(x=mask, begin=[0, 0, 0], size=[1, count, keys])

        def rewrite(new, row):
            whole = mb.read_state(input=state)
            old = mb.slice_by_size(x=whole, begin=[row, 0, 0], size=[1, keys, WIDTH])
            if update is None:
                rest = mb.slice_by_size(x=old, begin=[0, 1, 0], size=[1, keys - 1, WIDTH])
                rows = mb.concat(values=[rest, new], axis=1)
            else:
                chosen = mb.squeeze(x=update, axes=[0])
                kept = mb.sub(x=np.float16(1), y=mb.reduce_sum(x=chosen, axes=[2], keep_dims=True))
                rows = mb.add(x=mb.mul(x=old, y=kept), y=mb.matmul(x=chosen, y=new))
            end = [row + 1, keys, WIDTH]
            updated = mb.slice_update(x=whole, update=rows, begin=[row, 0, 0], end=end)
            mb.coreml_update_state(state=state, value=updated)
            return rows

        remember = rewrite
        if writes in ("slice", "filling"):
            remember = _cache(state, start, mb.add(x=start, y=count), keys)
        if from_ids:
            x = _rows("tokens", x)
        if 0 in layers:
            x = mb.add(x=x, y=_rows("places", positions))
        for i in layers:
            x = _layer(x, i, mask, remember, flaw)
        return finish(x)

    inputs = {"input_ids": _ints(1, count)} if from_ids else {}
    inputs = inputs or {"hidden_states": _halves(1, count, WIDTH)}
    inputs |= {"position_ids": _ints(count), "causal_mask": _halves(1, 1, count, CONTEXT)}
    inputs |= {"current_pos": _ints(1), "kv_cache_0": _state(keys)}
    if writes == "mask":
        inputs["update_mask"] = _halves(1, 1, CONTEXT, count)
    return _function(build, **inputs)


def _hidden(x):
    return [mb.identity(x=x, name="output_hidden_states")]


def _first_row(x):
    return mb.slice_by_size(x=x, begin=[0, 0, 0], size=[1, 1, WIDTH])


def write_meta(folder, **parameters):
    parameters = {"context_length": CONTEXT, "batch_size": BATCH, **parameters}
    (folder / "meta.yaml").write_text(yaml.safe_dump({"model_info": {"parameters": parameters}}))


@_built
def _embeddings(folder):
    function = _function(
        lambda ids: [mb.identity(x=_rows("tokens", ids), name="hidden_states")],
        input_ids=_ints(1, get_new_symbol()),
    )
    shapes = [ct.TensorType("input_ids", ct.EnumeratedShapes([(1, 1), (1, BATCH)]), np.int32)]
    return _save(folder / "part.mlpackage", shapes, main=function)


@_built
def _head_package(folder, argmax):
    function = _function(lambda x: _head(x, argmax), hidden_states=_halves(1, 1, WIDTH))
    return _save(folder / "part.mlpackage", main=function)


@_built
def _chunk_package(folder, layer, prefill_gives, writes, flaw):
    finish = finish_prefill = _hidden
    if layer == LAYERS - 1:
        endings = {"all": _norm, "first": _first_row, "unnormed": lambda x: x}
        finish = lambda x: _hidden(_norm(x))  # noqa: E731
        finish_prefill = lambda x: _hidden(endings[prefill_gives](x))  # noqa: E731
    functions = {
        "infer": _chunk(1, [layer], finish, writes=writes, flaw=flaw),
        "prefill": _chunk(BATCH, [layer], finish_prefill, writes=writes, flaw=flaw),
    }
    return _save(folder / "part.mlpackage", **functions)


@_built
def chunks(folder, prefill_gives="all", argmax=None, writes="slice", flaw=None):
    """As ANEMLL has it. Its own last `prefill` gives the first row alone, without the norm."""
    parts = {
        "embeddings": _embeddings(),
        "FFN_PF_chunk_01of02": _chunk_package(0, None, writes, None),
        "FFN_PF_chunk_02of02": _chunk_package(1, prefill_gives, writes, flaw),
        "lm_head": _head_package(argmax),
    }
    for name, part in parts.items():
        shutil.copytree(part, folder / f"tiny_{name}.mlpackage")
    names = {"embeddings": "tiny_embeddings", "lm_head": "tiny_lm_head", "ffn": "tiny_FFN_PF"}
    write_meta(folder, num_chunks=2, **{key: f"{name}.mlpackage" for key, name in names.items()})


@_built
def monolithic(folder, rotates=False):
    """ANEMLL's layout in one package, perhaps with a cache that holds only a sliding window."""

    def whole(count, writes, rows=lambda x: x):
        def finish(x):
            return _head(rows(_norm(x)))

        return _chunk(count, range(LAYERS), finish, from_ids=True, writes=writes)

    writes = "filling" if rotates else "slice"
    functions = {"infer": whole(1, writes), "prefill": whole(BATCH, writes, _first_row)}
    if rotates:
        functions["infer_rotate"] = whole(1, "shifting")
    _save(folder / "tiny_monolithic_full.mlpackage", **functions)
    window = {"sliding_window": WINDOW} if rotates else {}
    write_meta(folder, monolithic_model="tiny_monolithic_full.mlmodelc", **window)
