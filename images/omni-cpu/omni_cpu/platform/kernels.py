"""The few compiled operators and CUDA calls that a stage cannot do without. Importing this puts them in place."""

import torch
import vllm.v1.worker.cpu.shm  # noqa: F401  Turns streams, events and pinned memory into no-ops.
from vllm.utils import cpu_triton_utils
from vllm.v1.worker import block_table


def _map_slots(
    starts: torch.Tensor, positions: torch.Tensor, table: torch.Tensor, slots: torch.Tensor, block_size: int
) -> None:
    rows = torch.repeat_interleave(starts.diff().long())
    at = positions[: len(rows)]
    slots[: len(rows)] = table[rows, at // block_size] * block_size + at % block_size


_OPERATORS = torch.library.Library("_C", "FRAGMENT")
_OPERATORS.define("silu_and_mul(Tensor(a!) out, Tensor x) -> ()")  # Looked up, and never called.
_OPERATORS.define("init_cpu_memory_env(int[] nodes) -> ()")
_OPERATORS.impl("init_cpu_memory_env", lambda nodes: None, "CompositeExplicitAutograd")
_OPERATORS.define("compute_slot_mapping_kernel_impl(Tensor a, Tensor b, Tensor c, Tensor(d!) d, int size) -> ()")
_OPERATORS.impl("compute_slot_mapping_kernel_impl", _map_slots, "CPU")
block_table._COMPUTE_SLOT_MAPPING_KERNEL.kernel = cpu_triton_utils.compute_slot_mapping_kernel
torch.cuda.set_device = lambda device: None  # The talker calls it in the thread that builds its output.
