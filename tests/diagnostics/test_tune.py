"""`tune`, against a server whose verdicts depend on the rule's wording."""

import json
import re
from types import SimpleNamespace

import pytest
import yaml
from typer.testing import CliRunner

import voirdire
from tests.browsing import HOSTILE, client
from tests.inputs import rubric_of
from tests.mock import serving
from tests.panels import recorded_project
from tests.support import score, write_project
from voirdire.cli.main import app
from voirdire.errors import InputError
from voirdire.results.held_out import copied_as_examples
from voirdire.rubric.load import load_rubric
from voirdire.settings.project import load_project
from voirdire.store.tuning import open_tuning
from voirdire.web.access import Access
from voirdire.web.browsing import viewer

N = 60
RULE = {"id": "ok", "ask": "Is it right?", "evidence": "never"}
ADVICE = "The verdict is false if it is careless, as in {{ this }}."
ROWS = [
    {"id": f"s{n}", "task": f"t{n}", "question": f"Question {n}?", "answer": f"#s{n}#\n{HOSTILE}"}
    for n in range(N)
]


def is_good(n):
    return n % 2 == 0


def reply(call):
    """The judge passes all, unless its rule says "careless". Told to be "contrary", it always errs."""
    text = json.dumps(call.body)
    if "You improve the rule" in text:
        return call.says(json.dumps({"reasoning": ADVICE, "quote": "", "verdict": True}))
    n = int(re.search(r"#s(\d+)#\n<img", call.text)[1])  # an example is on one line
    return call.verdict(not is_good(n) if "contrary" in text else is_good(n) or "careless" not in text)


def labelled(folder, server, rows=ROWS, judge=None, **config):
    server.reply = reply
    gold = {"path": "gold.csv", "sampling": "uniform", "labelled_by": "model"}
    judges = {"j": server.judge(**judge or {"price": {"input": 1, "output": 1}})}
    path = write_project(folder, rows, [RULE], judges=judges, gold=gold, **config)
    lines = "".join(f"s{n},ok,{is_good(n)},Note {n}.\n" for n in range(len(rows)))
    (folder / "gold.csv").write_text(f"sample_id,criterion,value,note\n{lines}")
    return path


def variant(folder, name, **keys):
    (path := folder / f"{name}.yaml").write_text(json.dumps(keys))
    return path


def reworded(folder, name, **keys):
    return variant(folder, name, criteria=[RULE | keys])


def command(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def parts_of(config):
    with open_tuning(load_project(config).out.tuning) as store:
        return {task.replace("t", "s"): part for task, part in store.parts().items()}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    """A project that was run, and then tuned with a good and a bad variant."""
    folder = tmp_path_factory.mktemp("tuned")
    with serving() as server:
        _, before = score(config := labelled(folder, server))
        good = reworded(folder, "good", ask="Is it right, and not careless?")
        bad = reworded(folder, "bad", ask="Is it right? Be contrary.")
        rows = json.loads(command("tune", good, bad, "-c", config, "--json"))
        parts = parts_of(config)
        dev, test = ({id_ for id_ in parts if parts[id_] == part} for part in ("dev", "test"))
        yield SimpleNamespace(**locals(), calls=len(server.calls))


def test_each_variant_is_compared_with_the_current_one(tuned):
    rows = {row["variant"]: row for row in tuned.rows if row["part"] == "test"}
    n, faulty = len(tuned.test), sum(not is_good(int(id_[1:])) for id_ in tuned.test)
    figures = "n", "kappa", "fixed", "broken", "finding", "tried", "calls"
    assert [rows["current"][name] for name in figures] == [n, 0, 0, 0, None, 2, 0]
    assert [rows["good"][name] for name in figures] == [n, 1, faulty, 0, "better", 2, N]
    assert (rows["bad"]["broken"], rows["bad"]["finding"]) == (n - faulty, "worse")
    assert 0 < rows["good"]["gain_low"] < rows["good"]["gain"] == pytest.approx(faulty / n)
    assert rows["good"]["cost"] > 0 and tuned.calls == 3 * N
    assert all(row["finding"] is None for row in tuned.rows if row["part"] == "dev")


def test_nothing_is_published_and_the_history_can_be_queried(tuned):
    results = voirdire.load(tuned.config)
    assert results.file == tuned.before.file
    assert results.cells("SELECT count(*) FROM tuning WHERE tune = 1")[1] == [(6,)]


def test_the_same_tune_again_is_free_and_no_new_try(tuned):
    asked = len(tuned.server.calls)
    said = command("tune", tuned.good, "-c", tuned.config)
    assert len(tuned.server.calls) == asked
    assert "good is better for j" in said and "the 2 comparisons" in said and "model-labelled" in said
    assert set() < set(re.findall(r"\bs\d+\b", said)) <= tuned.dev


def test_the_page_shows_dev_answers_alone_as_text(tuned):
    with client(viewer(load_project(tuned.config).out.results, Access())) as browser:
        pages = [browser.get(f"/tuning?number=1&variant={name}").text for name in ("good", "bad", "current")]
    fixed, broken, wrong = ({f"s{n}" for n in re.findall(r"#s(\d+)#", page)} for page in pages)
    assert fixed == wrong == {id_ for id_ in tuned.dev if not is_good(int(id_[1:]))}
    assert broken == tuned.dev - fixed and "<img src=x" not in pages[0]


def test_other_judges_are_compared_with_the_current_one_and_count_as_further_tries(tuned):
    other = tuned.server.judge(model="careless")
    rows = voirdire.tune(tuned.config, variant(tuned.folder, "other", judges={"k": other}))
    found = rows.filter(variant="other", part="test").select("judge", "against", "finding", "tried")
    assert found.rows() == [("k", "j", "better", 3)]


def test_suggestions_come_from_dev_errors_and_leave_the_rubric_alone(tuned):
    rubric, asked = (tuned.folder / "rubric.yaml").read_bytes(), len(tuned.server.calls)
    command("tune", "--suggest", "j", "-c", tuned.config)
    files = sorted(tuned.folder.glob("rubric-*.yaml"))
    assert [file.stem for file in files] == ["rubric-both", "rubric-examples", "rubric-wording"]
    (request,) = tuned.server.calls[asked:]
    for text in (request.text, files[1].read_text()):
        assert set() < {f"s{n}" for n in re.findall(r"Note (\d+)", text)} <= tuned.dev
    assert (tuned.folder / "rubric.yaml").read_bytes() == rubric
    rows = voirdire.tune(tuned.config, files[0]).filter(variant="rubric-both")
    assert rows.select("n", "kappa").rows() == [(len(tuned.dev) - 4, 1), (len(tuned.test), 1)]
    assert rows["note"][0] == "Left out, since the answers are its examples: 4 labels."


def test_a_judge_that_judges_nothing_and_a_new_id_set_no_label_aside(tuned):
    config = yaml.safe_load(tuned.config.read_text())
    config["judges"]["writer"] = tuned.server.judge(sample=0, panel=False, prompt="Mine: {{ answer }}")
    config["rubric"] = {"criteria": [RULE | {"id": "fine"}]}
    _, results = score(variant(tuned.folder, "with-writer", **config))
    assert results.cells("SELECT count(*), count(set_aside) FROM gold")[1] == [(N, 0)]


def test_dev_labels_are_set_aside_once_the_rule_has_changed(tuned):
    counted = "SELECT DISTINCT n FROM validation"
    assert score(tuned.config)[1].cells(counted)[1] == [(N,)]
    (tuned.folder / "rubric.yaml").write_bytes(tuned.good.read_bytes())
    _, results = score(tuned.config)
    assert {row["sample_id"] for row in results.rows("FROM gold WHERE set_aside = 'tuning'")} == tuned.dev
    assert results.cells(counted)[1] == [(len(tuned.test),)]
    assert results.rows("FROM corrected WHERE model = 'all'")[0]["labels"] == len(tuned.test)
    (note,) = results.rows("FROM conclusions WHERE kind = 'set_aside'")
    assert f"{len(tuned.test)} held-out labels" in note["text"] and "points too high" in note["text"]


def test_labels_stay_set_aside_under_a_new_id_and_after_the_next_tune(tmp_path, mock):
    voirdire.tune(config := labelled(tmp_path, mock, ROWS[:8]))
    reworded(tmp_path, "rubric", id="fine", ask="Is it right, and not careless?")
    command("gold", "keep", "fine", "--from", "ok", "-c", config)
    voirdire.tune(config)
    assert score(config)[1].cells("SELECT count(*), count(set_aside) FROM gold WHERE kept")[1] == [(8, 4)]


def test_a_tie_counts_as_a_half_so_mending_it_gains_and_dropping_a_judge_does_not(tmp_path, mock):
    """Each judge errs on other answers, so the two are tied on two thirds."""
    config = yaml.safe_load(labelled(tmp_path, mock, ROWS[:48]).read_text())
    judges = {f"j{n}": mock.judge(model=f"m{n}", family=f"f{n}") for n in (0, 1, 3)}

    def verdict(call):
        n = int(re.search(r"#s(\d+)#", call.text)[1])
        return call.verdict(is_good(n) != (call.body["model"] == f"m{n % 3}"))

    mock.reply = verdict
    path = variant(tmp_path, "two", **config | {"judges": {name: judges[name] for name in ("j0", "j1")}})
    new = variant(tmp_path, "new", judges={"alone": judges["j0"], "sound": judges["j3"] | {"panel": False}})
    said = command("tune", new, "-c", path)
    with open_tuning(load_project(path).out.tuning) as store:
        rows = {row["judge"]: row for row in store.select("SELECT * FROM tuning WHERE part = 'test'")}
    panel = rows["panel"]
    assert panel["unrated"] == 0 and panel["accuracy"] == pytest.approx(1 - panel["ties"] / panel["n"] / 2)
    for name, finding in (("sound", "better"), ("alone", "no clear difference")):
        assert rows[name]["gain"] == pytest.approx(rows[name]["accuracy"] - panel["accuracy"])
        assert (rows[name]["against"], rows[name]["finding"]) == ("panel", finding)
    assert "Where a panel is tied" in said


def test_a_variant_may_name_a_tasks_file_and_one_that_tests_nothing_says_so(tmp_path, mock):
    own = RULE | {"id": "own", "ask": "Is it whole?", "group": "e-mails"}
    rows = [row | {"task": "t"} for row in ROWS[:4]]
    tasks = variant(tmp_path, "tasks", t={"criteria": [own]})
    config = labelled(tmp_path, mock, rows, tasks=tasks.name)
    with (tmp_path / "gold.csv").open("a") as file:
        file.writelines(f"s{n},own,{is_good(n)},\n" for n in range(4))
    mended = variant(tmp_path, "mended", t={"criteria": [own | {"ask": "Is it careless?"}]})
    mails = variant(tmp_path, "mails", tasks=mended.name)
    found = voirdire.tune(config, mails, criteria=["e-mails"]).filter(part="dev")
    assert found.select("n", "accuracy").rows() == [(4, 0.5), (4, 1)]
    both = reworded(tmp_path, "both", id="fine", ask="Is it right, and not careless?")
    (row,) = voirdire.tune(config, both).filter(variant="both", part="test").to_dicts()
    assert row["finding"] == "nothing to compare" and "No label tests its new fine" in row["note"]
    with client(viewer(load_project(config).out.results, Access())) as browser:
        page = browser.get("/tuning?number=99").text
    assert "There is no tune 99" in page and "It lacks ok" in page


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"criteria": [RULE | {"levels": [1, 2, 3]}]}, "changes the levels of 'ok'"),
        ({"criteria": [{"id": "other", "ask": "Is it long?"}]}, "none of the labelled criteria"),
        ({"judges": {"far": {"provider": "openai", "model": "m"}}}, "local_only"),
        ({"judges": {"j": {"modle": "m"}}}, "judges.j: unknown key"),
    ],
)
def test_a_variant_that_does_not_fit_is_refused_before_any_call(tmp_path, mock, keys, message):
    config = labelled(tmp_path, mock, ROWS[:4], local_only=True)
    with pytest.raises(InputError, match=message):
        voirdire.tune(config, variant(tmp_path, "v", **keys))
    assert not mock.calls


def test_all_variants_and_the_suggestion_share_one_budget(tmp_path, mock):
    config = labelled(
        tmp_path, mock, ROWS[:8], {"price": {"input": 0, "output": 1}, "concurrency": 1}, budget=0.0015
    )
    variants = [reworded(tmp_path, f"v{n}", ask=f"Is it careless, {n}?") for n in range(3)]
    with pytest.warns(UserWarning) as warned:
        rows = voirdire.tune(config, variants, suggest="j")
    assert rows.filter(part="dev")["cost"].sum() <= 0.0015 and 8 < len(mock.calls) < 32
    assert "better" not in rows["finding"] and not (tmp_path / "rubric-wording.yaml").exists()
    assert any(re.search("proposed no wording.*budget", str(each.message)) for each in warned)


def test_a_judge_with_a_reply_format_of_its_own_can_suggest(tmp_path, mock):
    params = {"response_format": {"type": "json_object"}}
    own = {"prompt": "Mine: {{ answer }}", "verdicts": {"ok": "verdict"}, "params": params}
    with pytest.warns(UserWarning, match="Suggested"):
        voirdire.tune(labelled(tmp_path, mock, ROWS[:8], own), suggest="j")
    assert mock.calls[-1].body["response_format"]["type"] == "json_schema"
    assert "Mine" not in mock.calls[-1].text and (tmp_path / "rubric-wording.yaml").exists()


def test_an_example_sets_its_own_label_aside_but_not_those_on_a_stock_reply(tmp_path):
    examples = [{"answer": answer, "verdict": "true"} for answer in ("Yes.", "It is Paris")]
    (rule,) = rubric_of(tmp_path, [RULE | {"examples": examples}]).rules
    answers = ["Yes", "yes.", "It is  Paris.", "It is Paris, Texas", None]
    cells = [(rule, f"t{n}", answer) for n, answer in enumerate(answers)]
    assert copied_as_examples(cells) == [False, False, True, False, False]


def test_a_suggestion_for_an_inherited_criterion_takes_the_place_of_a_rubric_in_the_config(tmp_path, mock):
    inline = {"extends": "rubric.yaml", "criteria": [{"id": "OK", "weight": 2}]}
    config = labelled(tmp_path, mock, ROWS[:8], rubric=inline)
    with pytest.warns(UserWarning, match="Suggested"):
        voirdire.tune(config, suggest="j")
    suggested = load_project(config).model_copy(update={"rubric": "rubric-wording.yaml"})
    (rule,) = load_rubric(suggested).rules
    assert (rule.weight, rule.fills) == (2, ()) and rule.ask.startswith("Is it right?\nThe verdict is false")


def test_corrected_widens_where_whole_tasks_are_set_aside_and_err_alike(tmp_path):
    """The judge passes all, and is wrong on every other task."""
    rows = [{"id": f"s{n}", "task": f"t{n % 24}", "answer": f"Answer {n}."} for n in range(240)]
    truth, gold = [is_good(n) for n in range(240)], {"path": "gold.csv", "sampling": "uniform"}
    config = recorded_project(tmp_path, rows, {"j": [True] * 240}, {"ann": truth}, gold=gold, calibrate=False)
    voirdire.tune(config)
    reworded(tmp_path, "rubric", ask="Is it correct?")
    found = score(config)[1].rows("FROM corrected WHERE model = 'all'")[0]
    assert found["labels"] == 120 and found["ci_high"] - found["ci_low"] > 0.35  # 0.13 for independent labels
