"""`tune`, against a server whose verdicts depend on the rule's wording."""

import json
import re
from types import SimpleNamespace

import pytest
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
