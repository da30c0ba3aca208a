"""A process's memory and CPU, from /proc."""

import asyncio
import os
import re
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int

    def peak_mib(self) -> float:
        (kib,) = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{self.pid}/status").read_text())
        return int(kib) / 1024

    def cpu_seconds(self) -> float:
        fields = Path(f"/proc/{self.pid}/stat").read_text().rpartition(")")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    async def quiet(self) -> None:
        """Until it has used next to no CPU for three seconds."""
        before = -1.0
        while (now := self.cpu_seconds()) - before > 0.03:
            before = now
            await asyncio.sleep(3)
