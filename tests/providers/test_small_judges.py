"""`local` with real models, and `lexical`."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import cli, score, write_project
from voirdire.providers.builtin.local.inputs import ModelInput
from voirdire.providers.builtin.local.models import load_model
from voirdire.providers.builtin.local.prefix_tree import prefix_tree
from voirdire.store.results import Results

FLAN, NLI, SMOL = (
    "google/flan-t5-base",
    "MoritzLaurer/mDeBERTa-v3-base-mnli-xnli",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
)
CONTEXT = "The ferry leaves at noon. Tickets cost 4 euros. Dogs travel free."
FILLER = " ".join(f"Shed {n} stores rope and paint for the harbour." for n in range(130))


def judged(tmp_path, rows, judge, **config):
    rows = [{"id": str(n), "context": CONTEXT} | row for n, row in enumerate(rows)]
    summary, results = score(write_project(tmp_path, rows, judges={"small": judge}, **config))
    return summary, results.rows("FROM judgments JOIN criteria USING (rule) ORDER BY sample_id, position")


def test_the_demo(tmp_path, prefect):
    done = cli("demo", cwd=tmp_path, timeout=1200)
    assert done.returncode == 0, done.stderr
    assert "model-labelled" in done.stdout
    results = Results(tmp_path / "voirdire-demo/results")
    validation = {row["judge"]: row for row in results.rows("FROM validation")}
    assert all(
        validation[judge]["n"] == 40 and validation[judge]["kappa"] > 0.3 for judge in ("flan", "mdeberta")
    )
    (row,) = results.rows("FROM judgments WHERE judge = 'flan' AND sample_id = 'en-01-d'")
    assert (row["value"], row["quote"]) == ("false", "On Sundays it hosts a free chess club.")
    assert "; 0 calls" in cli("demo", cwd=tmp_path).stdout


def test_a_long_context_is_read_in_windows_and_a_long_answer_is_never_cut(tmp_path):
    long = f"{FILLER} {CONTEXT}"
    rows = [
        {"context": long, "answer": "Tickets cost 4 euros."},
        {"context": FILLER, "answer": "Tickets cost 4 euros."},
        {"answer": FILLER},
    ]
    criteria = [{"id": "supported", "ask": "Does the context support it?", "grounding": True}]
    _, (found, absent, too_long) = judged(
        tmp_path, rows, {"provider": "local", "model": NLI}, criteria=criteria
    )
    assert found["value"] == "true" and found["probability"] > absent["probability"]
    assert (too_long["status"], too_long["cause"]) == ("unrated", "too_long")


def test_a_causal_model_grades(tmp_path):
    rows = [{"question": "When?", "answer": "At noon."}, {"question": "When?", "answer": "At night."}]
    summary, found = judged(tmp_path, rows, {"provider": "local", "model": SMOL}, rubric="qa-abc")
    assert (summary.rated, summary.calls) == (4, 4)
    assert found[0]["value"] in "ABC" and len({row["probability"] for row in found}) == 4


def test_batching_and_a_shared_prefix_change_nothing():
    model = load_model(SMOL, None, {"dtype": "float32"}, local_only=False)
    asks = ["Do dogs pay?", "Does the ferry leave at noon, as the timetable says?", "Is it free?"]
    texts = [f"{CONTEXT}\n{answer}\n{ask}" for answer in (FILLER[:200], FILLER[300:500]) for ask in asks]
    readings = [ModelInput(text, ("yes", "no")) for text in (*texts, "Is this alone?")]
    ids = [model.encode(reading) for reading in readings]
    alone = [model.log_odds([reading], [own])[0][0] for reading, own in zip(readings, ids, strict=True)]
    computed = []
    model.network.register_forward_pre_hook(lambda _, given: computed.append(given[0].numel()))
    assert [odds[0] for odds in model.log_odds(readings, ids)] == pytest.approx(alone, abs=1e-3)
    assert len({round(value, 3) for value in alone}) == 7
    assert sum(computed) < 0.45 * sum(map(len, ids))


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 1), min_size=1, max_size=8), max_size=20), st.integers(1, 9))
def test_every_input_hangs_once_under_its_own_beginning(ids, worth):
    def below(branch, above):
        assert branch.start[: len(above)] == above
        assert all(ids[n][:-1][: len(branch.start)] == branch.start for n in branch.places)
        return branch.places + [n for longer in branch.branches for n in below(longer, branch.start)]

    assert sorted(below(prefix_tree(ids, worth), [])) == list(range(len(ids)))


def test_try_shows_what_each_kind_of_model_reads(tmp_path):
    rows = [{"context": CONTEXT, "answer": "Dogs travel free."}]
    judges = {"flan": {"provider": "local", "model": FLAN}, "nli": {"provider": "local", "model": NLI}}
    shown = cli("try", "-c", write_project(tmp_path, rows, judges=judges, rubric="grounded")).stdout
    assert f'for flan:\n{CONTEXT}\n\nBased on the paragraph above can we conclude that "Dogs travel' in shown
    assert f"for nli:\nPremise: {CONTEXT}\nHypothesis: Dogs travel free." in shown


@pytest.mark.parametrize(
    ("context", "answer", "lacks"),
    [
        (CONTEXT, "Dogs travel free. A ticket costs four euros.", None),
        (CONTEXT, "The context does not say who runs it.", None),
        (CONTEXT, "Dogs travel free. Tickets cost 14 euros.", "14"),
        (CONTEXT, "The ferry leaves from Dover at noon.", "Dover"),
        (CONTEXT, "Passengers receive complimentary sandwiches and lemonade.", "sandwiches"),
        ("Die Miete beträgt 1.200 Euro im Monat.", "Die monatliche Miete beträgt 1200 Euro.", None),
        ("Die Miete beträgt 1.200 Euro im Monat.", "Die Miete beträgt 1.300 Euro im Monat.", "1300"),
    ],
)
def test_lexical(tmp_path, context, answer, lacks):
    _, (row,) = judged(
        tmp_path, [{"context": context, "answer": answer}], {"provider": "lexical"}, rubric="grounded"
    )
    assert row["value"] == ("false" if lacks else "true") and (row["probability"] < 0.5) == bool(lacks)
    assert not lacks or lacks in row["reasoning"]


def test_lexical_keeps_to_grounding_and_is_marked_as_not_validated(tmp_path):
    rows = [{"question": "Cost?", "answer": "Tickets cost 14 euros."}]
    _, (grade, invents) = judged(tmp_path, rows, {"provider": "lexical"}, rubric="qa-abc")
    assert (grade["status"], invents["value"], invents["score"]) == ("skipped", "true", 0)
    assert Results(tmp_path / "results").value("SELECT kind FROM alerts") == "not_validated"
