"""The CronJob and its script, against the rules of Kubernetes and KubeRay."""

import shutil

import pytest

from tests.cluster.files import parse
from tests.cluster.kubernetes import FILES, HOUR, START, Kubernetes, exits, fails

SCHEDULED = f"treeplan-nightly-{START // 60}"


@pytest.fixture
def kubernetes(tmp_path):
    made = []

    def make(*endings, **settings):
        made.append(Kubernetes(tmp_path, *endings, **settings))
        return made[-1]

    yield make
    for cluster in made:
        for job in cluster.jobs.values():
            cluster.end(job)


def dates(cluster):
    return [str(parse(command).date) for command in cluster.commands]


@pytest.mark.parametrize("name", [SCHEDULED, "rerun-2031-02-03", "9.long" + "-name" * 9 + "-2031-02-03"])
def test_a_night_is_submitted_for_its_date_and_awaited(kubernetes, name):
    cluster = kubernetes(exits(0))
    job = cluster.create_job(name)
    cluster.run(2)
    [rayjob] = cluster.rayjobs.values()
    assert not job.ended and rayjob["metadata"]["ownerReferences"][0]["uid"] == job.uid
    cluster.run()
    assert job.exits == [0] and dates(cluster) == ["2031-02-03"]
    assert "the driver's log" in job.log.read_text()


def test_a_job_without_a_date_is_refused_once(kubernetes):
    cluster = kubernetes()
    job = cluster.create_job("rerun")
    cluster.run()
    assert job.exits == [2] and not cluster.rayjobs


@pytest.mark.parametrize(("flag", "status"), [("--date 2020-01-02", 0), ("--date=2020-01-02", 0), ("", 2)])
def test_the_date_of_a_one_off_run_never_reaches_a_night(kubernetes, tmp_path, flag, status):
    files = shutil.copytree(FILES, tmp_path / "files")
    (files / "generate.yaml").write_text((FILES / "generate.yaml").read_text().replace("--date YOUR_DATE", flag))
    cluster = kubernetes(exits(0), files=files)
    job = cluster.create_job(SCHEDULED)
    cluster.run()
    assert job.exits == [status] and dates(cluster) == ["2031-02-03"] * (status == 0)


@pytest.mark.parametrize("code", [2, 3])
def test_a_refusal_is_explained_and_not_retried(kubernetes, code):
    cluster = kubernetes(exits(code))
    job = cluster.create_job(SCHEDULED)
    cluster.run()
    assert job.exits == [code] and len(cluster.commands) == 1
    log = job.log.read_text()
    assert exits(code)["message"] in log and "the driver's log" in log and "kubectl logs" in log


@pytest.mark.parametrize(
    ("ending", "status"),
    [
        ({"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}, 4),
        ({"jobDeploymentStatus": "ValidationFailed", "reason": "ValidationFailed"}, 2),
        (fails("SubmissionFailed", result="SUCCEEDED"), 0),
    ],
)
def test_other_final_endings_are_not_retried(kubernetes, ending, status):
    cluster = kubernetes(ending)
    job = cluster.create_job(SCHEDULED)
    cluster.run()
    assert job.exits == [status] and len(cluster.commands) == 1


def test_a_failure_and_a_lost_head_are_retried_on_new_clusters_past_midnight(kubernetes):
    cluster = kubernetes(exits(1), fails("JobStatusCheckTimeoutExceeded"), exits(255), exits(0), lasts=1)
    cluster.now += 22 * HOUR - 120
    job = cluster.create_job(SCHEDULED)
    cluster.run()
    assert job.exits == [1, 1, 1, 0] and dates(cluster) == ["2031-02-03"] * 4


def test_api_errors_and_evictions_cost_no_try(kubernetes):
    cluster = kubernetes(exits(0), lasts=20)
    job = cluster.create_job(SCHEDULED)
    errors = {"get": 2, "create": 2, "delete": 2}

    def down(verb):
        errors[verb] = errors.get(verb, 0) - 1
        return errors[verb] >= 0

    cluster.down = down
    cluster.run(6)
    errors["get"] = 8
    cluster.run(8)
    for _ in range(5):
        cluster.evict(job)
        cluster.run(1)
    cluster.run()
    cluster.wait()
    assert job.exits == [0] and len(cluster.commands) == 1 and not cluster.rayjobs


def test_a_rayjob_that_the_api_server_always_refuses_fails_the_try(kubernetes):
    cluster = kubernetes()
    cluster.down = lambda verb: verb == "create"
    job = cluster.create_job(SCHEDULED)
    cluster.run(12)
    assert job.exits == [1] and "refuses its RayJob" in job.log.read_text()


def test_nights_made_at_once_take_turns(kubernetes):
    cluster = kubernetes(exits(0), exits(0), exits(0))
    jobs = [cluster.create_job(name) for name in (SCHEDULED, "rerun-2031-02-01", "rerun-2031-02-02")]
    cluster.run()
    assert [job.exits for job in jobs] == [[0]] * 3 and cluster.most_at_once == 1
    assert sorted(dates(cluster)) == ["2031-02-01", "2031-02-02", "2031-02-03"]


def test_a_night_whose_job_died_is_awaited_and_then_cleared_away(kubernetes):
    cluster = kubernetes(exits(3), exits(0), lasts=3)
    dead = cluster.create_job("rerun-2031-02-01")
    cluster.run(1)
    cluster.end(dead)
    job = cluster.create_job(SCHEDULED)
    cluster.run()
    assert job.exits == [0] and dates(cluster) == ["2031-02-01", "2031-02-03"] and cluster.most_at_once == 1


@pytest.mark.parametrize("lost", ["operator", "script", None])
def test_a_late_retry_holds_no_gpus_past_the_deadline(kubernetes, lost):
    """KubeRay's own clock starts again with each try."""
    cluster = kubernetes(exits(1), lasts=8, tick=HOUR - 60)
    job = cluster.create_job(SCHEDULED)
    cluster.run(13)
    assert len(cluster.commands) == 2
    cluster.lasts, cluster.operator_up = 100, lost != "operator"
    if lost == "script":
        cluster.end(job)
    while cluster.now < START + cluster.spec["activeDeadlineSeconds"] + cluster.tick:
        cluster.run(1)
    assert not cluster.live() and job.exits == ([1] if lost == "script" else [1, 4])
