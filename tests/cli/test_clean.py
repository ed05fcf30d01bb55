from paraling.cli.clean import clean
from paraling.flow.store.stamps import is_current
from pipeline import Project


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_clean_removes_the_work_of_a_dropped_system_and_nothing_else(tmp_path, capsys):
    kept = {"kept": {"type": "svm", "features": "IS09"}}
    project = Project(tmp_path, clips=3, seconds=0.3)
    project.configure(kept | {"dropped": {"type": "svm", "features": "emobase"}})
    results = project.run_inline()
    project.configure(kept).run_inline()
    project.run_inline(target="train")
    dropped = next(results.glob("work/extract_functionals/c/*emobase*"))
    (dropped / "notes.txt").write_text("mine")
    before = files(results)
    capsys.readouterr()

    clean(project.config)
    removed = [p for p in before.keys() - files(results).keys() if ".paraling" not in p.parts]
    assert removed and all("emobase" in str(p) or "dropped" in str(p) for p in removed)
    assert all(path.relative_to(results).parts[0] == "work" for path in removed)
    assert [path.name for path in dropped.iterdir()] == ["notes.txt"]
    megabytes = sum(len(before[path]) for path in removed) / 1e6
    assert f"Removed {len(removed)} files of work, {megabytes:.1f} MB" in capsys.readouterr().out
    plan = project.plan()
    needed = plan.jobs_for(plan.jobs["evaluate/evaluate"], *plan.goal_jobs("train"))
    assert all(is_current(results, job) for job in needed)

    clean(project.config)
    assert "Removed 0 files" in capsys.readouterr().out
