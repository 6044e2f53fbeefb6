"""Run, compress and check Core ML models on any machine."""

from . import _russet
from ._bench import bench
from ._cache import cache, prepare
from ._calibrate import CalibrateReport, calibrate, merge_statistics
from ._check import (
    CheckReport,
    DeviceWarning,
    Fallback,
    Finding,
    FixReport,
    Placement,
    Repair,
    check,
    fix,
)
from ._compare import compare
from ._compress import CompressLoss, CompressOutcome, CompressReport, LayerLoss, compress
from ._description import FeatureDescription, Interface, Metadata
from ._devices import devices
from ._error import Error, Place
from ._evaluate import EvaluateReport, TaskReport, Unmatched, evaluate
from ._extract import ExtractedPartition, extract
from ._generate import GenerateReport, Generation, LanguageModel, generate
from ._inspect import inspect, inspect_mil
from ._limits import get_limit, set_limit
from ._model import Model, State
from ._parity import ParityReport, ParityResult, record_parity, replay_parity
from ._quantize import (
    OpOutcome,
    OutputAccuracy,
    QuantizeReport,
    TargetError,
    TargetOutcome,
    quantize,
)
from ._run import RunReport, run
from ._settings import QuantizeSettings, SettingsByOp
from ._task import ClassFigure, Figure, Found, TaskComparison
from ._tokenizer import Tokenizer
from ._verdict import ResultWarning

__version__: str = _russet.version()

__all__ = [
    "CalibrateReport",
    "CheckReport",
    "ClassFigure",
    "CompressLoss",
    "CompressOutcome",
    "CompressReport",
    "DeviceWarning",
    "Error",
    "EvaluateReport",
    "ExtractedPartition",
    "Fallback",
    "FeatureDescription",
    "Figure",
    "Finding",
    "FixReport",
    "Found",
    "GenerateReport",
    "Generation",
    "Interface",
    "LanguageModel",
    "LayerLoss",
    "Metadata",
    "Model",
    "OpOutcome",
    "OutputAccuracy",
    "ParityReport",
    "ParityResult",
    "Place",
    "Placement",
    "QuantizeReport",
    "QuantizeSettings",
    "Repair",
    "ResultWarning",
    "RunReport",
    "SettingsByOp",
    "State",
    "TargetError",
    "TargetOutcome",
    "TaskComparison",
    "TaskReport",
    "Tokenizer",
    "Unmatched",
    "bench",
    "cache",
    "calibrate",
    "check",
    "compare",
    "compress",
    "devices",
    "evaluate",
    "extract",
    "fix",
    "generate",
    "get_limit",
    "inspect",
    "inspect_mil",
    "merge_statistics",
    "prepare",
    "quantize",
    "record_parity",
    "replay_parity",
    "run",
    "set_limit",
]
