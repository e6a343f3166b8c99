import json
import logging
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pytest

import treeplan
from tests.teacher.scripted import BRIEF, FIRST_TEXT, PHRASES, TENTS, Teacher, completion, serving
from treeplan.cli.app import main

KEY = "sk-made-up-0123456789"


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    def run(*flags):
        try:
            main(["phrases", "--input", "tents.csv", "--brief", "brief.txt", "--output", "tents.toml", *flags])
        except SystemExit as stop:
            return stop.code, "".join(capsys.readouterr())
        return 0, "".join(capsys.readouterr())

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setenv("OPENAI_BASE_URL", "no test may fall back on a default host")
    pyarrow.csv.write_csv(pa.Table.from_pylist(TENTS), "tents.csv")
    Path("brief.txt").write_text(BRIEF, "utf-16")
    return run


def first_text():
    return treeplan.load("tents.toml").describe(TENTS[:1])[0].description


def failure(status, message="", **headers):
    return status, headers, {"error": {"message": message}}


def test_a_server_writes_the_file_through_rate_limits_refusals_and_rambling(run):
    troubles = [
        failure(429),
        failure(400, "response_format is not supported"),
        completion(None, refusal="No."),
        completion('{"locale": "en', "length"),
        completion(f"<think>{{}}</think>Here is {{name}}:\n```json\n{json.dumps(PHRASES)}\n```\nOr send {{}}."),
        completion("I like tents."),
        (200, {}, b"<html>"),
    ]
    with serving(Teacher(), *troubles) as server:
        status, said = run("--teacher", "any", "--teacher-url", server.url, "--drop-keys", "sleeps")
    assert status == 0, said
    assert first_text() == "The Fell K is a green tent. It weighs 1.25 kg, costs €105 and is waterproof."
    assert f"To any at {server.url} go the brief" in said
    assert "Not sent (private): unit_cost, supplier_email." in said
    assert '"column": "sleeps"' not in server.calls[0][1]["messages"][0]["content"]
    assert server.calls[0][0]["Authorization"] == f"Bearer {KEY}"


def test_a_stopped_run_writes_no_file_and_goes_on_without_asking_twice(run):
    with serving(teacher := Teacher(PHRASES), None, None, *[failure(503)] * 6) as server:
        status, said = run("--teacher", "any", "--teacher-url", server.url)
        assert (status, Path("tents.toml").exists()) == (1, False)
        assert "answered 503" in said
        for _ in range(2):
            assert run("--teacher", "any", "--teacher-url", server.url)[0] == 0
    assert len(teacher.requests) == len(set(teacher.requests)) == 4
    assert first_text() == FIRST_TEXT


def test_a_teacher_that_only_rambles_gives_a_clear_error(run):
    with serving(Teacher(), *[completion('{"tents": "are nice"}')] * 3) as server:
        status, said = run("--teacher", "any", "--teacher-url", server.url)
    assert status == 1
    assert "no usable reply in 3 tries" in said and "tents`" in said
    assert not Path("tents.toml").exists()


@pytest.mark.parametrize("login", ["", "ann:hunter%402-long@"])
def test_no_secret_reaches_a_file_or_a_log(run, caplog, login):
    caplog.set_level(logging.DEBUG)
    echo = f"{KEY} {'hunter@2-long' * bool(login)}"
    with serving(Teacher(), completion(json.dumps(PHRASES | {"questions": [echo]})), failure(401, echo)) as server:
        status, said = run("--teacher", "any", "--teacher-url", server.url.replace("//", f"//{login}"))
    assert status == 2
    assert server.calls[0][0]["Authorization"].startswith("Basic" if login else "Bearer")
    everything = said + caplog.text + Path("tents.answers.json").read_text()
    assert KEY not in everything and "hunter" not in everything


def test_neither_a_redirect_nor_a_proxy_is_followed(run, monkeypatch):
    with serving(Teacher(PHRASES)) as other, serving(Teacher(), failure(307, Location=other.url)) as server:
        monkeypatch.setenv("HTTP_PROXY", other.url)
        monkeypatch.setenv("NO_PROXY", "")
        status, said = run("--teacher", "any", "--teacher-url", server.url)
    assert (status, other.calls) == (2, [])
    assert "answered 307" in said


def test_requests_can_be_carried_to_a_chat_and_no_file_is_written_before_the_checks(run):
    teacher, reply, fresh = Teacher(PHRASES), Path("reply.txt"), []
    _, said = run("--ask", "request.txt")
    while not Path("tents.toml").exists():
        request = Path("request.txt").read_text("utf-8")
        fresh.append("a fresh chat" in said)
        named = {"request": re.findall(r'"request": "(\w+)"', request)[-1]}
        reply.write_text(f"Sure!\r\n{json.dumps(named | teacher(request), indent=2)}", "utf-8-sig")
        status, said = run("--answer", "reply.txt", "--ask", "request.txt")
        assert status == 0, said
        if len(fresh) == 3:
            assert "does not answer the request that waits" in run("--answer", "reply.txt")[1]
    assert fresh == [False, False, True, True]
    assert first_text() == FIRST_TEXT


@pytest.mark.parametrize(
    ("files", "flags", "message"),
    [
        ({"tents.toml": "# ours"}, ["--ask", "a.txt"], "is there already"),
        ({"tents.answers.json": '{"format": 2}'}, ["--ask", "a.txt"], "from a later release"),
        ({"reply.txt": '{"locale": "en", "keys": {}'}, ["--answer", "reply.txt"], "is cut off"),
        ({}, ["--ask", "brief.txt"], "would write over"),
        ({}, ["--ask", "a.txt", "--drop-keys", "prise"], '"prise"'),
        ({}, ["--teacher", "any", "--teacher-url", "127.0.0.1:9"], "URL cannot be read"),
        ({}, [], "--brief cannot go with --input"),
    ],
)
def test_a_wrong_start_is_refused(run, files, flags, message):
    for name, text in files.items():
        Path(name).write_text(text)
    status, said = run(*flags)
    assert status == 2
    assert message in said
