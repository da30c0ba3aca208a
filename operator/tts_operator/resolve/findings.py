"""Collects refusals and warnings, so that all of them are reported at once."""

from dataclasses import dataclass, field

from tts_operator.resolve.result import Problem


@dataclass
class Findings:
    problems: list[Problem] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)

    def refuse(self, where: str, cause: str, fix: str) -> None:
        if (problem := Problem(where, cause, fix)) not in self.problems:
            self.problems.append(problem)

    def warn(self, where: str, cause: str, fix: str) -> None:
        if (warning := Problem(where, cause, fix)) not in self.warnings:
            self.warnings.append(warning)
