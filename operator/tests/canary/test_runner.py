"""The runner's policy, with each clip's result scripted."""

from dataclasses import dataclass, field

import pytest

from tts_operator.api.canary import CanaryConfig, CanaryLimits
from tts_operator.canary import runner
from tts_operator.canary.detectors.scorer import ClipScorer
from tts_operator.canary.faults import Finding
from tts_operator.canary.report import Clip, Timing
from tts_operator.canary.speed import Speed, over_limits, slowdowns
from tts_operator.canary.sweep import best, measure

PLAN = "staggered simultaneous lengths repeated"


def clip(name="#1", outcome=None, **more):
    if outcome == "inconclusive":
        return Clip(name=name, text="t", verdict="inconclusive", inconclusive_reason="HTTP 401", **more)
    findings = [Finding(fault=outcome, evidence="e")] if outcome else []
    verdict = "fail" if outcome else "pass"
    return Clip(name=name, text="t", verdict=verdict, faults=[f.fault for f in findings], findings=findings, **more)


class NoModels(ClipScorer):
    def load(self):
        pass


@dataclass
class Script:
    """Stands in for the BatchRunner. Each batch's first clips get the outcomes listed under its name."""

    outcomes: dict
    batches: list = field(default_factory=list)
    scorer = NoModels()

    async def run(self, batch, on_scored=None):
        self.batches.append(batch.name)
        outcomes = dict(enumerate(self.outcomes.get(batch.name, [])))
        return [
            clip(f"#{len(self.batches)}.{i}", outcomes.get(i), batch=batch.name) for i in range(len(batch.requests))
        ]


@pytest.mark.parametrize(
    ("outcomes", "verdict", "words", "batches"),
    [
        ({}, "pass", "All 19", PLAN),
        ({"staggered": ["crossed"]}, "fail", "only under concurrency", "staggered alone"),
        ({"staggered": ["wrong_rate"], "alone": ["wrong_rate"]}, "fail", "also when alone", "staggered alone"),
        ({"staggered": ["runaway"]}, "pass", "1 of 35", f"{PLAN} alone confirming confirming"),
        ({"staggered": ["runaway"], "alone": ["runaway"]}, "fail", "runaway", f"{PLAN} alone"),
        ({"staggered": ["runaway"] * 2}, "fail", "2 of 8", "staggered alone alone"),
        ({"staggered": ["loop"], "confirming": ["loop"]}, "fail", "2 of 27", f"{PLAN} alone confirming"),
        ({"simultaneous": ["inconclusive"]}, "inconclusive", "401", "staggered simultaneous"),
        ({"staggered": ["inconclusive", "crossed"]}, "fail", "crossed", "staggered"),
        ({"staggered": ["runaway"], "confirming": ["inconclusive"]}, "inconclusive", "401", None),
    ],
)
async def test_verdicts(monkeypatch, outcomes, verdict, words, batches):
    script = Script(outcomes)
    monkeypatch.setattr(runner, "BatchRunner", lambda *_: script)
    profile = {"sampleRate": 24000, "channels": 1, "reference": "required"}
    config = CanaryConfig(url="", model_name="m", profile=profile, settings={})
    report = await runner.run_canary(config)
    assert report.verdict == verdict
    assert words in report.message
    assert batches in (None, " ".join(script.batches))


def streamed(gap=0.0, outcome=None):
    return clip(outcome=outcome, seconds=4, timing=Timing(started=0, first_audio=0.3, elapsed=2, playback_gap=gap))


def test_limits_name_what_is_over():
    speed = Speed.of([streamed(), streamed(gap=0.2)])
    assert speed == Speed(real_time_factor=0.5, time_to_first_audio_ms=300, playback_gap_ms=200)
    (finding,) = over_limits(speed, CanaryLimits(real_time_factor=0.5, playback_gap_ms=0))
    assert finding.evidence == "playbackGapMs is 200, over its limit of 0"


def test_a_slowdown_ignores_jitter_in_tiny_timings():
    (finding,) = slowdowns(Speed(0.5, 40, 30), Speed(0.2, 10, 0), 2)
    assert finding.evidence.startswith("realTimeFactor")


def test_the_best_concurrency_is_below_the_first_gap_or_fault():
    one, two = measure(1, [[streamed()]]), measure(2, [[streamed()] * 2])
    gappy, wrong = measure(4, [[streamed(gap=0.5)] * 4]), measure(4, [[streamed(outcome="crossed")] * 4])
    assert (two.throughput, gappy.underruns, wrong.error_rate) == (4, 4, 1)
    assert best([one, two, gappy]) == 2
    assert best([one, wrong, two]) == 1
    assert best([wrong]) is None


@pytest.mark.parametrize(("settings", "noted"), [({}, True), ({"longText": False}, False)])
async def test_a_report_says_when_the_model_was_spared_the_long_text(monkeypatch, settings, noted):
    monkeypatch.setattr(runner, "BatchRunner", lambda *_: Script({}))
    profile = {"sampleRate": 24000, "channels": 1, "reference": "required", "longestSeconds": 30}
    report = await runner.run_canary(CanaryConfig(url="", model_name="m", profile=profile, settings=settings))
    assert report.notes == ["No long text was asked: this model is good for 30 s of speech in one request."] * noted
