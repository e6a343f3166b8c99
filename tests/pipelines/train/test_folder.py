import pytest

from treeplan.contracts.train import TrainJob
from treeplan.demo.catalogue import write_catalogue
from treeplan.errors import UsageError
from treeplan.pipelines.train.folder import RunFolder
from treeplan.records.parquet import survey


@pytest.fixture
def open_run(tmp_path):
    data = str(tmp_path / "data")
    write_catalogue(data, 3, references=1)

    def open_(output="run", **settings):
        job = TrainJob(train=data, output=str(tmp_path / output), **settings)
        return RunFolder.open(job, [survey(data, job.columns, ids=False, texts=True)])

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
