from treeplan.pipelines import progress


def test_users_text_stays_text(capsys):
    progress.say("[red]:smile:\x1b[2J é")
    assert capsys.readouterr() == ("", "[red]:smile:\\x1b[2J é\n")


def test_a_log_gets_plain_lines_with_the_rate_of_this_run_alone(capsys, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(progress.time, "monotonic", lambda: now[0])
    with progress.Meter("Describing", 20_000, "rows") as meter:
        for now[0], done in [(5, 9_000), (10, 10_000), (25, 13_000)]:
            meter.update(done, "3 held")
    assert capsys.readouterr().err == "Describing: 13,000 of 20,000 rows, 200 rows a second, 0:00:35 left, 3 held\n"
