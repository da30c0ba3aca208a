import pytest
from typer.testing import CliRunner

from tts_operator.cli.main import app


def refusal(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert (result.exit_code, result.stdout) == (2, "")
    return result.stderr


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (None, "cannot read"),
        (b"\xff\xfe", "cannot read"),
        (b"\n", "lists no clips"),
        (b"\n{nope", "clips.jsonl:2: Invalid JSON"),
        (b'{"audio": "a.wav"}', "text: Field required"),
        (b'{"audio": "a.wav", "text": "Hi", "sampleRate": 0}', "sampleRate"),
        (b'{"audio": "a.wav", "text": "Hi"}', "there is no file"),
    ],
)
def test_a_bad_listing(tmp_path, content, reason):
    if content is not None:
        (tmp_path / "clips.jsonl").write_bytes(content)
    assert reason in refusal("judge", tmp_path / "clips.jsonl", "--json")


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ("check localhost:1 --variant piper-24k-mono", "is not a URL"),
        ("check http://localhost:x --variant piper-24k-mono", "is not a URL"),
        ("check {url} --variant piper-24k-moon", "piper-24k-mono"),
        ("check {url} --variant piper-24k-mono --language English", "language"),
        ("check {url} --variant piper-24k-mono --model m --language de", "no sentences are built in"),
        ("check {url} --variant piper-24k-mono --max-slowdown 2", "go together"),
        ("check {url} --variant piper-24k-mono --report {folder}/missing/r.html", "there is no folder"),
        ("bench {url} --concurrency 1,,x", "--concurrency"),
    ],
)
def test_bad_options(tmp_path, unused_tcp_port, arguments, reason):
    assert reason in refusal(*arguments.format(url=f"http://127.0.0.1:{unused_tcp_port}", folder=tmp_path).split())
