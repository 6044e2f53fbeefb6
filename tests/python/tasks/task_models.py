"""Models that hand their inputs on as outputs, so that a test decides what they predict."""

import coremltools as ct
import numpy as np
from api.models import convert, saved
from coremltools.converters.mil import Builder as mb  # noqa: N813
from PIL import Image

SIDE = 32
PHOTO = (1, 3, SIDE, SIDE)


def program(build, *, metadata=None, image=False, **shapes):
    """`build` takes the inputs in the order of `shapes`. With `image`, `photo` is an image."""
    names = ", ".join(shapes)
    named = eval(f"lambda {names}: build({names})", {"build": build})
    images = [
        ct.ImageType(n, s) if n == "photo" else ct.TensorType(n, s) for n, s in shapes.items()
    ]
    model = convert(named, *map(mb.TensorSpec, shapes.values()), inputs=images if image else None)
    model.user_defined_metadata.update(metadata or {})
    return model


def save(model, path):
    model.save(str(path))
    return path


def passing_on(path, shape, change=None, name="y", metadata=None):
    """`name` = `x`, after any change, from a model that also takes a photo."""

    def build(photo, x):
        nothing = mb.mul(x=mb.reduce_max(x=photo), y=0.0)
        return mb.add(x=change(x) if change else x, y=nothing, name=name)

    return save(program(build, photo=PHOTO, x=shape, metadata=metadata), path)


def with_photo(*arrays):
    return [{"photo": np.zeros(PHOTO, np.float32), "x": x} for x in arrays]


@saved
def classifier(*labels):
    return convert(
        lambda x: mb.identity(x=x, name="scores"),
        mb.TensorSpec((1, len(labels))),
        classifier_config=ct.ClassifierConfig(list(labels), "label", "scores"),
    )


def detr(path, queries, classes, gain=1.0, metadata=None):
    def build(photo, s, b):
        nothing = mb.mul(x=mb.reduce_max(x=photo), y=0.0)
        return mb.mul(x=s, y=gain, name="logits"), mb.add(x=b, y=nothing, name="pred_boxes")

    shapes = {"photo": PHOTO, "s": (1, queries, classes + 1), "b": (1, queries, 4)}
    return save(program(build, metadata=metadata, **shapes), path)


def pipeline(path, boxes, names, gain=1.0):
    """As Ultralytics exports a detector. Boxes are constants; scores are `s` times `gain`."""
    count, classes = len(boxes), len(names)

    def build(photo, s):
        nothing = mb.mul(x=mb.reduce_max(x=photo), y=0.0)
        return mb.mul(x=s, y=gain, name="raw"), mb.add(x=np.float32(boxes), y=nothing, name="where")

    first = program(build, image=True, photo=PHOTO, s=(count, classes))
    spec = first.get_spec()
    stage = ct.proto.Model_pb2.Model(specificationVersion=spec.specificationVersion)
    stage.description.input.extend(spec.description.output)
    stage.description.input.add(name="confidenceThreshold").type.doubleType.SetInParent()
    stage.description.input[-1].type.isOptional = True
    for name, width in (("confidence", classes), ("coordinates", 4)):
        array = stage.description.output.add(name=name).type.multiArrayType
        array.dataType = array.FLOAT32
        array.shapeRange.sizeRanges.add(lowerBound=0, upperBound=-1)
        array.shapeRange.sizeRanges.add(lowerBound=width, upperBound=width)
    nms = stage.nonMaximumSuppression
    nms.confidenceInputFeatureName, nms.coordinatesInputFeatureName = "raw", "where"
    nms.confidenceOutputFeatureName, nms.coordinatesOutputFeatureName = "confidence", "coordinates"
    nms.confidenceThresholdInputFeatureName = "confidenceThreshold"
    nms.iouThreshold, nms.confidenceThreshold = 0.45, 0.25
    nms.stringClassLabels.vector.extend(names)

    whole = ct.proto.Model_pb2.Model(specificationVersion=spec.specificationVersion)
    whole.description.input.extend([*spec.description.input, stage.description.input[-1]])
    whole.description.output.extend(stage.description.output)
    whole.pipeline.models.extend([spec, stage])
    return save(ct.models.MLModel(whole, weights_dir=first.weights_dir, skip_model_load=True), path)


@saved
def brightest_channel(*order):
    """A segmenter whose classes are the channels of its image, in this order."""
    return program(
        lambda photo: mb.gather(x=photo, indices=list(order), axis=1, name="y"),
        image=True,
        photo=PHOTO,
        metadata={
            "com.apple.coreml.model.preview.type": "imageSegmenter",
            "com.apple.coreml.model.preview.params": '{"labels": ["red", "green", "blue"]}',
        },
    )


def paint(classes, path):
    """An image that `brightest_channel(0, 1, 2)` reads as these classes."""
    path.parent.mkdir(exist_ok=True)
    Image.fromarray(np.eye(3, dtype=np.uint8)[classes] * 200).save(path)


def blocks(seed, shape=(SIDE, SIDE)):
    coarse = np.random.default_rng(seed).integers(0, 3, (4, 4))
    return coarse.repeat(shape[0] // 4, 0).repeat(shape[1] // 4, 1)
