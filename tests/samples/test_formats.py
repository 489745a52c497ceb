"""Other tools' files, unchanged and with no `columns`."""

import json
import shutil
from pathlib import Path

import pytest

from tests.inputs import OK, pairs, rubric_of, saved
from tests.support import public_data, score, warnings_said, write_project
from voirdire.errors import InputError
from voirdire.files.rows import find_files
from voirdire.samples.read import SampleReader

MADE = Path(__file__).with_name("made")
PINE, OSLO = "Colour of a pine?", "The weather in Oslo?"
CALLED = '[tool call 1: weather]\n{"city": "Oslo"}'


@pytest.fixture
def read(tmp_path):
    """Of a file that a tool made, or of these records. The reader is kept as `read.reader`."""

    def samples(given, *fields, columns=None, criterion=OK):
        if isinstance(given, list):
            given = lines(tmp_path / "a.jsonl", given)
        rubric = rubric_of(tmp_path / "project", [criterion])
        samples.reader = SampleReader(find_files([MADE / given]), columns or {}, rubric)
        found = list(samples.reader)
        return [tuple(map(sample.get, fields)) for sample in found] if fields else found

    return samples


def lines(path, records):
    path.parent.mkdir(parents=True, exist_ok=True)
    return saved(path, "".join(json.dumps(record) + "\n" for record in records))


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def batch(task, body, status=200):
    return {
        "id": f"r-{task}",
        "custom_id": task,
        "response": {"status_code": status, "body": body},
        "error": None,
    }


def chat(*messages, model="m-1"):
    usage = {"prompt_tokens": 9, "completion_tokens": 3}
    return {"model": model, "choices": [{"message": message} for message in messages], "usage": usage}


def test_the_envelope_of_an_openai_batch_is_not_the_answer(tmp_path):
    rows = [
        batch("q2", {"error": {"message": "Bad request."}}, 400),
        batch("q1", chat(says("assistant", "Dark green."))),
    ]
    _, results = score(write_project(tmp_path, rows, [{"id": "words", "check": "word_count", "max": 3}]))
    found = "SELECT task, model, status, score FROM judgments JOIN samples s USING (sample_id)"
    assert pairs(results, found.replace("task, model", "s.task, s.model")) == {
        "q1": ("m-1", "rated", 1),
        "q2": ("m-1", "unrated", None),
    }
    line = (
        "Read samples.jsonl as OpenAI batch output: answer from response.body; model from response.body.model"
    )
    assert line in results.value("SELECT read_as FROM meta")
    assert line in (tmp_path / "results" / "report.html").read_text()


def test_each_kind_of_openai_response(read):
    call = {"id": "c", "function": {"name": "weather", "arguments": '{"city": "Oslo"}'}}
    items = [
        {"type": "reasoning", "summary": []},
        {"type": "message", **says("assistant", [{"type": "output_text", "text": "Hi."}])},
    ]
    rows = [
        batch("two", chat(says("assistant", "A."), says("assistant", "B."))),
        batch("call", chat(says("assistant", None, tool_calls=[call]))),
        batch("refusal", chat(says("assistant", None, refusal="No."))),
        batch("cut", chat(says("assistant", None))),
        batch("responses", {"model": "m-1", "output": items, "error": None}),
        batch("completions", {"model": "m-1", "choices": [{"text": "Old."}]}),
    ]
    assert read(rows, "answer", "repetition") == [
        ("A.", "1"),
        ("B.", "2"),
        *((answer, None) for answer in (CALLED, "No.", None, "Hi.", "Old.")),
    ]


def test_a_file_of_errors_belongs_to_the_model_beside_it(read, tmp_path):
    lines(
        tmp_path / "error.jsonl", [{"custom_id": "q2", "response": None, "error": {"code": "batch_expired"}}]
    )
    lines(tmp_path / "output.jsonl", [batch("q1", chat(says("assistant", "Green.")))])
    assert read(tmp_path / "*.jsonl", "task", "model", "error", "input_tokens") == [
        ("q2", "m-1", "batch_expired", None),
        ("q1", "m-1", None, "9"),
    ]


def test_columns_reaches_into_a_known_file(read):
    columns = {"id": "custom_id", "model": "'v2'", "reference": "response.body.model"}
    rows = [batch("q1", chat(says("assistant", "Green.")))]
    assert read(rows, "sample_id", "model", "reference", "answer", columns=columns) == [
        ("q1", "v2", "m-1", "Green.")
    ]


def test_anthropic_batch(read):
    blocks = [{"type": "thinking", "thinking": "Hm."}, {"type": "text", "text": "Green."}]
    failure = {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}
    results = [
        {"type": "errored", "error": failure},
        {"type": "succeeded", "message": {"model": "c-1", "content": blocks}},
        {"type": "expired"},
    ]
    rows = [{"custom_id": f"q{n}", "result": result} for n, result in enumerate(results)]
    assert read(rows, "model", "answer", "thinking", "error") == [
        ("c-1", None, None, "Overloaded"),
        ("c-1", "Green.", "Hm.", None),
        ("c-1", None, None, "expired"),
    ]


@pytest.mark.parametrize("name", ["inspect.eval", "inspect.json"])
def test_inspect(read, name):
    samples = read(name)
    assert [(s.task, s.repetition) for s in samples] == [(f"colours/{n}", e) for e in "12" for n in "123"]
    assert {sample.model for sample in samples} == {"openai-api/sim/m-1"}
    pine, oslo, broken = samples[:3]
    fields = "question", "answer", "reference", "topic", "score_includes"
    assert [pine[field] for field in fields] == [PINE, "Dark green.", "green", "trees", "true"]
    assert (oslo.answer, oslo["input_tokens"], oslo["score_includes"]) == ("It is sunny.", "22", "false")
    assert CALLED in oslo.transcript
    assert broken.answer is None
    assert "Bad request" in broken.error


def test_inspect_output_that_is_not_among_the_messages(read, tmp_path):
    output = {"choices": [{"message": {"content": "Dark green."}}]}
    worked = [says("user", PINE), says("assistant", "Let me look.")]
    samples = [{"id": 1, "input": PINE, "output": output}, {"id": 2, "messages": worked, "output": output}]
    log = {"version": 2, "eval": {"model": "m-1"}, "samples": samples, "reductions": [{"scorer": "s"}]}
    path = saved(tmp_path / "log.json", json.dumps(log, indent=1))
    assert read(path, "model", "question", "answer") == [("m-1", PINE, "Dark green.")] * 2


@pytest.mark.parametrize("name", ["promptfoo.json.gz", "promptfoo.jsonl.gz"])
def test_a_failed_assertion_of_promptfoo_is_no_failed_generation(read, name):
    samples = read(name)
    models = ["openai:m-1 · {{question}}", "openai:m-1 · Be brief. {{question}}"]
    assert {(s.model, s.repetition) for s in samples} == {(m, r) for m in models for r in "12"}
    assert (len(samples), len({sample.task for sample in samples})) == (12, 3)
    plain = {s.question: s for s in samples if s.model == models[0]}
    assert {asked: (s.answer, s["success"], s.context, bool(s.error)) for asked, s in plain.items()} == {
        PINE: ("Dark green.", "true", "Pines are green.", False),
        "Colour of the sky?": ("Pale blue.", "false", None, False),
        "A broken one?": (None, "false", None, True),
    }


def test_lm_eval_has_one_sample_for_all_filters(read):
    fields = "task", "model", "question", "answer", "reference", "exact_match_strict", "exact_match_flexible"
    assert read("lm-eval/*/samples_*", *fields) == [
        ("colours/0", "org/m-1", PINE, "Dark green.", "green", "0", "1"),
        ("colours/1", "org/m-1", "Colour of the sky?", "Pale blue.", "blue", "0", "1"),
    ]
    assert "model from the results file" in read.reader.read_as()


def test_older_lm_eval_samples(read):
    row = {
        "doc_id": 0,
        "doc": {"answer": "4"},
        "target": "4",
        "arguments": [["2+2=", {}]],
        "resps": [["5", "4"]],
    }
    assert read([row], "question", "answer", "repetition", "doc_answer") == [
        ("2+2=", "5", "1", "4"),
        ("2+2=", "4", "2", "4"),
    ]
    with pytest.raises(InputError, match="line 1: it holds log-likelihoods"):
        read([row | {"resps": [[["-2.0", "False"]], [["-0.2", "True"]]]}])


@pytest.mark.parametrize("name", ["deepeval-run.json", "deepeval-dataset.csv"])
def test_deepeval(read, name):
    pine, oslo = read(name)
    assert (pine.question, pine.answer, pine["ideal_context"].strip('[]"')) == (
        PINE,
        "Dark green.",
        "Ideal passage.",
    )
    assert pine.context.startswith("Pines are green.")
    assert (pine.model, pine["cost"]) == ("m-1" if "run" in name else "unknown", "0.01")
    assert (oslo.reference, json.loads(oslo["expected_tools"])[0]["name"]) == ("Rain.", "weather")


def test_a_deepeval_conversation(read):
    assert read("deepeval-turns.json", "question", "answer", "context") == [
        ("And the sky?", "Pale blue.", "Pines are green.")
    ]


def test_ragas(read):
    assert read("ragas.csv", "question", "context", "answer", "reference") == [
        (PINE, "Pines are green.\n\nSnow is white.", "Dark green.", "Green.")
    ]
    old = {"question": PINE, "contexts": ["Pines."], "answer": "Green.", "ground_truths": ["Green."]}
    assert [read([row], "reference") for row in (old, old | {"ground_truth": "Dark."})] == [
        [('["Green."]',)],
        [("Dark.",)],
    ]
    for name in "ragas-turns.jsonl", "ragas-turns.csv":
        (sample,) = read(name)
        assert (sample.question, sample.answer) == (OSLO, "It is sunny.")
        assert CALLED in sample.transcript
        assert "answer from the last assistant turn of user_input" in read.reader.read_as()


@pytest.mark.parametrize("name", ["otel-otlp.jsonl", "otel-console.json"])
def test_the_calls_of_one_agent_are_one_sample(read, name):
    assert read(name, "model", "question", "answer", "input_tokens", "error") == [
        ("m-1", PINE, "Dark green.", "11", None),
        ("m-1", OSLO, "It is sunny.", "22", None),
        ("m-1", "A broken one?", None, None, "Error code: 400 - Bad request."),
    ]
    _, oslo, _ = read(name)
    assert CALLED in oslo.transcript
    assert 0 < float(oslo["latency"]) < 5


@pytest.mark.parametrize(
    "span",
    [
        {"attributes": {"gen_ai.prompt.0.content": PINE, "gen_ai.completion.0.content": "Green."}},
        {
            "attributes": {
                "llm.input_messages.0.message.content": PINE,
                "llm.output_messages.0.message.content": "Green.",
            }
        },
        {
            "events": [
                {
                    "name": "gen_ai.content.prompt",
                    "attributes": {"gen_ai.prompt": json.dumps([says("user", PINE)])},
                },
                {"name": "gen_ai.content.completion", "attributes": {"gen_ai.completion": "Green."}},
            ]
        },
        {
            "events": [
                {"name": "gen_ai.user.message", "attributes": {"content": PINE}},
                {"name": "gen_ai.choice", "attributes": {"message": '[{"text": "Green."}]'}},
            ]
        },
        {
            "events": [
                {"name": "gen_ai.user.message", "attributes": {"content": PINE}},
                {
                    "name": "gen_ai.choice",
                    "attributes": {"gen_ai.event.content": '{"message": {"content": "Green."}}'},
                },
            ]
        },
    ],
)
def test_older_conventions_of_spans(read, span):
    assert read([{"trace_id": "t", "name": "chat", "attributes": {}} | span], "question", "answer") == [
        (PINE, "Green.")
    ]


def test_a_table_with_a_trace_id_is_no_span(read):
    assert read([{"trace_id": "t", "name": "chat", "attributes": {}, "output": "Green."}], "answer") == [
        ("Green.",)
    ]
    assert read.reader.read_as() == "Read a.jsonl as a table: answer from output. No question was found."


def test_spans_without_content_are_refused(read):
    with pytest.raises(InputError, match="CAPTURE_MESSAGE_CONTENT"):
        read([{"trace_id": "t", "name": "chat", "attributes": {"gen_ai.request.model": "m-1"}}])


def answers(model, *turns):
    return {"question_id": 1, "model_id": model, "choices": [{"index": 0, "turns": list(turns)}]}


@pytest.mark.parametrize("columns", [{}, {"answer": "turns"}, {"answer": "turns", "model": "model_id"}])
def test_mt_bench_keeps_the_outer_fields(read, columns):
    rows = [answers(model, "Dark green.", "Pale blue.") for model in ("m-1", "m-2")]
    assert read(rows, "task", "model", "answer", columns=columns) == [
        ("1", "m-1", "Pale blue."),
        ("1", "m-2", "Pale blue."),
    ]
    assert "No question was found" in read.reader.read_as()


def test_the_questions_beside_the_answers(read, tmp_path):
    asked = {
        "question_id": 1,
        "category": "art",
        "turns": [PINE, "And the sky?"],
        "reference": ["Green.", "Blue."],
    }
    lines(tmp_path / "question.jsonl", [asked])
    rows = [
        answers("a", "Green.", "Blue."),
        answers("b", "$ERROR$", "Blue."),
        answers("c", {"content": "Green."}),
    ]
    assert read(
        lines(tmp_path / "model_answer" / "a.jsonl", rows),
        "question",
        "answer",
        "reference",
        "category",
        "error",
    ) == [
        ("And the sky?", "Blue.", "Blue.", "art", None),
        ("And the sky?", "Blue.", "Blue.", "art", "a turn is $ERROR$"),
        (PINE, "Green.", "Green.", "art", None),
    ]
    both = read(tmp_path / "model_answer" / "a.jsonl")[0]
    assert [both.for_turn(n).reference for n in (1, None)] == [
        "Green.",
        "For turn 1: Green.\n\nFor turn 2: Blue.",
    ]


def test_arena_hard_2(read):
    messages = [says("user", PINE), says("assistant", {"thought": "Hm.", "answer": "Green."})]
    rows = [{"uid": "u", "ans_id": model, "model": model, "messages": messages} for model in "ab"]
    assert read(rows, "task", "model", "answer", "thinking") == [
        ("u", model, "Green.", "Hm.") for model in "ab"
    ]


@pytest.mark.parametrize(
    "row",
    [
        {"prompt": PINE, "chosen": "Green.", "rejected": "Red."},
        {
            "prompt": [says("user", PINE)],
            "chosen": [says("assistant", "Green.")],
            "rejected": [says("assistant", "Red.")],
        },
        {
            side: [says("user", PINE), says("assistant", said)]
            for side, said in (("chosen", "Green."), ("rejected", "Red."), ("messages", "Green."))
        },
        {
            side: f"\n\nHuman: {PINE}\n\nAssistant: {said}"
            for side, said in (("chosen", "Green."), ("rejected", "Red."))
        },
    ],
)
def test_preference_pairs(read, row):
    rows = [row | {"id": 1}]
    chosen, rejected = read(rows, "task", "model", "question", "answer")
    assert (chosen, rejected) == (
        (chosen[0], "chosen", PINE, "Green."),
        (chosen[0], "rejected", PINE, "Red."),
    )
    assert read(rows, "question", "answer_a", "answer_b", criterion=OK | {"pairwise": True}) == [
        (PINE, "Green.", "Red.")
    ]


def test_whoever_names_one_side_gets_a_plain_table(read):
    assert read(
        [{"chosen": "Green.", "rejected": "Red."}], "model", "answer", columns={"answer": "rejected"}
    ) == [("unknown", "Red.")]


def test_sharegpt_and_prompts_with_completions(read):
    turns = [{"from": "human", "value": PINE}, {"from": "bing", "value": "Green."}]
    (sample,) = read([{"id": "x", "system": "Be brief.", "conversations": turns}])
    assert (sample.question, sample.answer) == (PINE, "Green.")
    assert sample.transcript.startswith("[system]\nBe brief.")
    rows = [{"prompt": [says("user", PINE)], "completion": [says("assistant", "Green.")]}]
    assert read(rows, "question", "answer") == [(PINE, "Green.")]


def test_tau_bench_keeps_what_the_user_was_told_from_judges(read):
    info = {"task": {"instruction": "SECRET", "actions": [{"name": "book", "kwargs": {}}]}}
    rows = [
        {
            "task_id": 0,
            "trial": 0,
            "reward": 1.0,
            "info": info,
            "traj": [says("user", "Hi"), says("assistant", "Done.")],
        },
        {"task_id": 0, "trial": 1, "reward": 0.0, "info": {"error": "Rate limit"}, "traj": []},
    ]
    assert read(rows, "task", "repetition", "model", "answer", "error") == [
        ("0", "0", "a", "Done.", None),
        ("0", "1", "a", None, "Rate limit"),
    ]
    assert "SECRET" not in str([sample.as_dict() for sample in read(rows)])


def test_tau2_bench_leaves_out_the_tools_of_the_user(read):
    own = [says("user", None, tool_calls=[{"name": "reboot"}]), says("tool", "rebooted", requestor="user")]
    run = {
        "task_id": "7",
        "trial": 0,
        "reward_info": {"reward": 1.0},
        "messages": [says("user", "Hi"), *own, says("assistant", "Done.")],
    }
    (sample,) = read([{"info": {"agent_info": {"llm": "m-1"}}, "simulations": [run]}])
    assert (sample.model, sample.answer, sample["reward"]) == ("m-1", "Done.", "1")
    assert "reboot" not in sample.transcript


def test_a_record_of_another_shape_is_named(read):
    with pytest.raises(InputError, match="line 2: starts as OpenAI batch output, but here has another shape"):
        read([batch("q1", chat(says("assistant", "Green."))), {"answer": "Blue."}])


def test_a_renamed_file_is_read_again(tmp_path):
    shutil.copy(MADE / "ragas.csv", tmp_path / "a.csv")
    config = write_project(
        tmp_path, None, [{"id": "words", "check": "word_count", "max": 3}], samples="*.csv"
    )
    score(config)
    (tmp_path / "a.csv").rename(tmp_path / "b.csv")
    assert score(config)[1].value("SELECT read_as FROM meta") == (
        "Read b.csv as a table: answer from response; question from user_input; "
        "context from retrieved_contexts; reference by that name."
    )


def test_tau_bench_gives_its_published_figures(tmp_path):
    path = public_data("taubench") / "gpt-4o-airline.json"
    judges = {"env": {"provider": "recorded", "column": {"solved": "reward"}}}
    solved = {"id": "solved", "ask": "Was the request met?", "scope": "conversation"}
    _, results = score(write_project(tmp_path, None, [solved], samples=path, judges=judges))
    found = pairs(results, "SELECT k, round(pass_all, 3) FROM reliability WHERE judge = 'env'")
    assert found == {1: 0.420, 2: 0.273, 3: 0.220, 4: 0.200}


def test_deepeval_scores_keep_their_direction_and_threshold(tmp_path):
    for model, invented in (("good", 0.0), ("bad", 0.75)):
        metrics = [
            {"name": "Hallucination", "threshold": 0.5, "score": invented, "success": not invented},
            {"name": "Faithfulness", "threshold": 0.9, "score": 0.6, "success": False},
        ]
        case = {"input": PINE, "actualOutput": "Green.", "metricsData": metrics}
        saved(tmp_path / f"{model}.json", json.dumps({"testCases": [case]}))
    judges = {
        name: {"provider": "recorded", "column": f"score_{name}"}
        for name in ("hallucination", "faithfulness")
    }
    _, results = score(write_project(tmp_path, samples="*d.json", rubric=None, judges=judges))
    found = "SELECT judge || ' ' || s.model, value, score FROM judgments JOIN samples s USING (sample_id)"
    assert pairs(results, found) == {
        "hallucination good": ("true", 1),
        "hallucination bad": ("false", 0.25),
        "faithfulness good": ("false", 0.6),
        "faithfulness bad": ("false", 0.6),
    }
    assert "score_hallucination from its threshold (lower is" in results.value("SELECT read_as FROM meta")


@pytest.mark.parametrize("header", ["retrieved_contexts", "retrieval_context", "context"])
def test_two_retrievers_share_their_tasks_or_the_run_says_why_not(tmp_path, header):
    rows = [{"input": PINE, header: [model], "actual_output": "Green.", "model": model} for model in "ab"]
    with warnings_said() as said:
        _, results = score(write_project(tmp_path, rows, [{"id": "n", "check": "word_count", "max": 3}]))
    split = header == "context"
    assert results.value("SELECT count(DISTINCT task) FROM samples") == 1 + split
    assert any("different contexts for 1 question" in text for text in said) == split


def test_alpaca_and_the_system_prompt_of_a_training_set(read):
    row = {"instruction": "Translate.", "input": "Hallo", "output": "Hello"}
    assert read([row, row | {"input": ""}], "question") == [("Translate.\n\nHallo",), ("Translate.",)]
    assert read([row], "question", "context", columns={"context": "input"}) == [("Translate.", "Hallo")]
    (sample,) = read([row | {"system": "Be brief.", "history": [["Hi", "Yes?"]]}])
    assert sample.transcript.startswith("[system]\nBe brief.\n\n[user]\nHi\n\n[assistant, turn 1]\nYes?")
    for side in read([{"system": "Be brief.", "question": PINE, "chosen": "Green.", "rejected": "Red."}]):
        assert side.transcript.startswith("[system]\nBe brief.")
    assert "model from the side; question, system by those names" in read.reader.read_as()
    with pytest.raises(InputError, match=r"show both with .*\[query, prompt\]"):
        read([{"prompt": "A", "query": "B", "output": "C"}])
