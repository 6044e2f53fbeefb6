"""Small stand-ins for the models and data that docs/tasks.md speaks of."""

import coremltools as ct
import numpy as np
import soundfile
from api.models import convert
from coremltools.converters.mil import Builder as mb  # noqa: N813
from PIL import Image
from tasks.task_models import PHOTO, program, save


def redness(photo, signs):
    """Each sign times how much redder than blue the photo is."""
    weight = np.float32(np.outer(signs, [1, 0, -1]) / 64).reshape(-1, 3, 1, 1)
    return mb.reduce_mean(x=mb.conv(x=photo, weight=weight), axes=[2, 3])


def classifier():
    return convert(
        lambda photo: mb.softmax(x=redness(photo, [1, -1]), name="scores"),
        mb.TensorSpec(PHOTO),
        inputs=[ct.ImageType("photo", PHOTO)],
        classifier_config=ct.ClassifierConfig(["cat", "dog"], "label", "scores"),
    )


def detector():
    def build(photo):
        scores = mb.sigmoid(x=mb.reshape(x=redness(photo, [2, -2, -2, 2]), shape=(2, 2)))
        nothing = mb.mul(x=mb.reduce_max(x=photo), y=0.0)
        boxes = np.float32([[0.3, 0.5, 0.4, 0.4], [0.7, 0.5, 0.4, 0.4]])
        return mb.identity(x=scores, name="scores"), mb.add(x=boxes, y=nothing, name="boxes")

    return program(build, image=True, photo=PHOTO)


def speech():
    def build(audio, state):
        weight = np.random.default_rng(0).normal(0, 0.1, (64, 576)).astype(np.float32)
        heard = mb.add(x=mb.linear(x=audio, weight=weight), y=state)
        return mb.reduce_mean(x=heard, name="speech"), mb.tanh(x=heard, name="new_state")

    return program(build, audio=(1, 576), state=(1, 64))


def write(folder):
    for make in (classifier, detector, speech):
        save(make(), folder / f"{make.__name__}.mlpackage")
    random = np.random.default_rng(0)
    soundfile.write(folder / "talk.wav", random.uniform(-1, 1, 8000), 8000)
    for name in ("photos", "pets/cat", "pets/dog", "yolo-labels"):
        (folder / name).mkdir(parents=True)
    for i in range(16):
        pet, colour = [("cat", [150, 0, 0]), ("dog", [0, 0, 150])][i % 2]
        photo = Image.fromarray(np.uint8(random.integers(0, 100, (40, 40, 3)) + colour))
        photo.save(folder / f"photos/{i}.jpg")
        photo.save(folder / f"pets/{pet}/{i}.jpg")
        (folder / f"yolo-labels/{i}.txt").write_text(f"{i % 2} 0.3 0.5 0.4 0.4\n")
