import shutil

import pytest

from treeplan.cli.app import main
from treeplan.cli.config import read_job
from treeplan.contracts.train import TrainJob
from treeplan.demo.catalogue import write_catalogue
from treeplan.errors import UsageError
from treeplan.pipelines.train.folder import RunFolder
from treeplan.records.parquet import survey


@pytest.fixture
def open_run(tmp_path):
    data = str(tmp_path / "data")
    write_catalogue(data, 3, references=1)

    def open_(output="run", toml=None, **settings):
        job = TrainJob(train=data, output=str(tmp_path / output), phrases=toml and "phrases.toml", **settings)
        return RunFolder.open(job, [survey(data, job.columns, ids=False, texts=True)], toml)

    return open_


def test_other_settings_or_data_are_refused_and_nothing_is_lost(open_run, tmp_path):
    open_run().claim("first")
    before = (tmp_path / "run/run.json").read_text()
    with pytest.raises(UsageError, match="seed = 0, not 1"):
        open_run(training={"seed": 1})
    with pytest.raises(UsageError, match="width = 128, not 300"):
        open_run(preset="paper")
    with pytest.raises(UsageError, match="other data"):
        open_run().claim("second")
    assert (tmp_path / "run/run.json").read_text() == before


def test_a_phrasebook_is_the_default_but_for_the_paper_preset(open_run):
    assert open_run().wording == "phrases"
    assert open_run(preset="paper").wording == open_run(wording="free").wording == "free"
    for asked in {"wording": "phrases"}, {"toml": "# Mine."}, {"subject": "name"}:
        assert open_run(preset="paper", **asked).wording == "phrases"


@pytest.mark.parametrize(
    ("first", "other", "said"),
    [
        ({"wording": "free"}, {"wording": "phrases"}, "wording = 'free', not 'phrases'"),
        ({}, {"toml": "# Mine."}, "began with no --phrases"),
        ({"toml": "# Mine."}, {"toml": "# Edited."}, "began with another --phrases"),
        ({"subject": "name"}, {"subject": "near"}, "subject = 'name', not 'near'"),
        ({"null_values": ()}, {}, r"null_values = \[\], not None"),
    ],
)
def test_a_run_resumes_only_with_the_wording_that_it_began_with(open_run, first, other, said):
    open_run(**first).claim("data")
    assert open_run(**first).has_same_files()
    with pytest.raises(UsageError, match=said):
        open_run(**other)


def test_a_run_of_a_release_keeps_its_wording_finished_or_not(release, capsys):
    run, pairs = release / "interrupted-training", str(release / "pairs.parquet")
    job = read_job(TrainJob, str(release / "training.toml"), {"train": pairs, "output": str(run)})
    inputs = [survey(pairs, job.columns, ids=False, texts=True)]
    folder = RunFolder.open(job, inputs)
    has_phrasebook = (release / "model/phrases.toml").exists()
    assert folder.wording == ("phrases" if has_phrasebook else "free") and not folder.is_finished()
    folder.claim(folder.found["data_digest"])
    shutil.copytree(release / "model", run / "model")
    main(["train", "--train", pairs, "--config", str(release / "training.toml"), "--output", str(run)])
    assert "already finished" in capsys.readouterr().err and (run / "phrases.toml").exists() == has_phrasebook


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--wording free --phrases p.toml", "--phrases does not go with --wording free"),
        ("--wording free --subject name", "--subject does not go with --wording free"),
        ("--wording free --null-values TBD", "--null-values does not go with --wording free"),
        ("--phrases p.toml --subject name", "--subject does not go with --phrases"),
        ("--phrases p.toml --null-values TBD", "--null-values does not go with --phrases"),
        ("--phrases missing.toml", "missing.toml does not exist"),
        ("--phrases p.toml", "line 3"),
    ],
)
def test_wrong_flags_or_a_mistake_in_the_file_exit_2_before_any_work(tmp_path, monkeypatch, capsys, flags, said):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RAY_ADDRESS", "not an address")
    write_catalogue(str(tmp_path / "pairs.parquet"), 3, references=1)
    (tmp_path / "p.toml").write_text('subject = "name"\nsentences = ["{name} <does>"]\ndoes = ["serves {food"]\n')
    with pytest.raises(SystemExit, match="2"):
        main(["train", "--train", "pairs.parquet", "--output", "run", *flags.split()])
    assert said in capsys.readouterr().err and not (tmp_path / "run").exists()


def test_a_run_may_resume_on_other_machines(open_run):
    open_run().claim("first")
    again = open_run(workers=3, device="cuda", training={"checkpoint_minutes": 1})
    assert again.has_same_files() and not again.is_finished()


@pytest.mark.parametrize(
    ("file", "content", "output", "said"),
    [
        ("run/model/weights", "", "run", "already holds model"),
        ("run/run.json", "[]", "run", "not written by this version"),
        ("run/run.json", "{", "run", "not valid JSON"),
        ("run", "", "run", "is a file"),
        ("other", "", "data/run", "within the input"),
    ],
)
def test_an_output_that_is_something_else_is_refused(open_run, tmp_path, file, content, output, said):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).write_text(content)
    with pytest.raises(UsageError, match=said):
        open_run(output)
