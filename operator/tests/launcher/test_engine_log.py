"""Logs in the shapes that vLLM-Omni 0.30 writes."""

import pytest

from tts_operator.launcher.engine_log import EngineLog

STAGE, API = "(StageEngineCoreProc_stage0_replica0 pid=7) ", "(APIServer pid=3) "


def logged(process, source, text, level="ERROR"):
    return [f"{process}{level} 03-01 10:00:00 [{source}:9] {line}" for line in text.splitlines()]


def printed(process, text):
    return [process + line for line in text.splitlines()]


def traceback(*exceptions):
    link = "\n\nThe above exception was the direct cause of the following exception:\n\n"
    frame = 'Traceback (most recent call last):\n  File "a.py", line 1\n    raise ValueError("quoted source")\n'
    return link.join(frame + exception for exception in exceptions)


NO_TRITON = logged("", "config.py", "Failed to import Triton kernels. Error: No module named 'triton'")
OPTIONAL_IMPORT = logged(STAGE, "import_utils.py", traceback("ImportError: deep_gemm"), "WARNING")
DESTRUCTOR = printed(STAGE, "Exception ignored in: <function __del__>\n" + traceback("AttributeError: '_lease_wakeup'"))
BIND = logged(STAGE, "proc.py", traceback("zmq.error.ZMQError: Address in use", "RuntimeError: Failed to create"))
ECHO = logged(API, "stage_runtime.py", traceback("RuntimeError: Engine core initialization failed. See root cause"))
REQUEST = [
    *logged(API, "serving_speech.py", traceback("KeyError: 'voice'")),
    *printed(API, "ERROR:    Exception in ASGI application\n" + traceback("OSError: cut", "RuntimeError: started")),
]
POLLS = logged(STAGE, "nixl_connector.py", "NixlConnector get has invalid metadata for x\n" * 5000)
FULL = logged(STAGE, "proc.py", traceback("torch.OutOfMemoryError: CUDA out of memory."))
HANDLED = "\n\nDuring handling of the above exception, another exception occurred:\n\n".join(
    map(traceback, ["KeyError: 'a'", "ValueError: no such voice"])
)
INVALID = traceback("ValidationError: 1 validation error\ndtype\n  Bad value")


def read(*parts):
    """A number is a time, and a list is lines."""
    log, now = EngineLog(), 0
    for part in parts:
        if isinstance(part, int):
            now = part
        else:
            for line in part:
                log.add(line, now)
    return log


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        pytest.param([NO_TRITON, OPTIONAL_IMPORT, BIND, DESTRUCTOR, ECHO], "zmq.error.ZMQError", id="double bind"),
        pytest.param([DESTRUCTOR, BIND], "zmq.error.ZMQError", id="a destructor first"),
        pytest.param([ECHO, BIND], "zmq.error.ZMQError", id="the parent's line first"),
        pytest.param([ECHO], "RuntimeError: Engine core", id="nothing better"),
        pytest.param([REQUEST, BIND, POLLS], "zmq.error.ZMQError", id="amid noise"),
        pytest.param([BIND, FULL], "torch.OutOfMemoryError", id="memory explains the rest"),
        pytest.param([FULL, 300, BIND], "zmq.error.ZMQError", id="an error that was survived"),
        pytest.param([["\x1b[1;36m(Worker pid=7)\x1b[0m KeyError: 'codec'"]], "KeyError: 'codec'", id="colour"),
        pytest.param([printed(STAGE, traceback("triton.OutOfResources: shared")), ECHO], "triton.Out", id="any name"),
        pytest.param([printed(STAGE, HANDLED)], "KeyError: 'a' / ValueError: no such voice", id="raised in a handler"),
        pytest.param([printed(API, INVALID)], "ValidationError: 1 validation error / dtype / Bad", id="pydantic"),
        pytest.param([["usage: vllm", "vllm serve: error: unrecognized"]], "vllm serve: error", id="a bad flag"),
    ],
)
def test_the_cause_is_the_first_real_error(parts, cause):
    assert read(*parts).cause(since=0).text.startswith(cause)


def test_requests_and_harmless_lines_are_no_cause():
    assert read(NO_TRITON, OPTIONAL_IMPORT, REQUEST, DESTRUCTOR, POLLS).cause(since=0) is None


def test_an_error_from_when_the_engine_still_worked_is_no_cause():
    assert read(100, BIND).cause(since=101) is None
