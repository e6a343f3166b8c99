"""A night on real Ray, while S3 fails. For training, see train/test_job.py."""

import pytest

from tests.faulty_s3 import DROP
from treeplan.cli.app import main
from treeplan.demo.catalogue import write_catalogue
from treeplan.pipelines.generate.commit import read_output

pytestmark = [pytest.mark.ray, pytest.mark.usefixtures("ray_cluster")]


def test_bursts_of_errors_end_no_night(s3_bucket, s3_faults):
    write_catalogue(f"{s3_bucket}/in.parquet", 30)
    faults = [
        s3_faults.fail(500, seconds=10, method="PUT", path="/_staging/generated-"),  # The actor.
        s3_faults.fail(DROP, requests=3, method="GET", path="/in.parquet", after=1),  # A task, after the survey.
        s3_faults.fail(503, requests=3, method="GET", path="/_staging/generated-"),
        s3_faults.fail(500, requests=3, method="PUT", path="/_SUCCESS"),  # The driver.
    ]
    main(["generate", "--model", "restaurants", "--input", f"{s3_bucket}/in.parquet", "--output", f"{s3_bucket}/out"])
    assert all(fault.hits > 1 for fault in faults)
    assert sorted(read_output(f"{s3_bucket}/out")["id"].to_pylist()) == [f"r{number:07}" for number in range(30)]
