"""Lets the installed vLLM-Omni 0.30 ask vllm-ascend 0.30 whether the card is a 310P.

vllm-ascend has moved `is_310p`. vLLM-Omni takes the failed import for "no", and starts a runner that needs Triton,
which a 310P cannot run. Upstream's fix, in vLLM-Omni's pull request 11134, also imports it from its new place.
"""

from imports import locate
from mend import replace

OLD, NEW = (f"from vllm_ascend.{module} import is_310p" for module in ("utils", "device.device_config"))

if __name__ == "__main__":
    replace(locate("vllm_omni") / "platforms" / "npu" / "_310p" / "__init__.py", OLD, NEW)
