"""The package of docs/plugins.md, installed by pip, and packages that are broken."""

import json
import re
import subprocess
import sys

import pytest

from tests.mock import PLAIN, project, tried
from tests.support import ROOT, score, write_project
from voirdire.checks import registry
from voirdire.errors import InputError
from voirdire.files import rows
from voirdire.settings.project import load_project
from voirdire.settings.providers import PROVIDERS

MANUAL = dict(re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/plugins.md").read_text("utf-8"), re.DOTALL))
CRITERIA = [{"id": "polite", "ask": "Is it polite?", "evidence": "never"}, {"id": "calm", "check": "calm"}]
VERDICTS = """SELECT judge, list(value ORDER BY s.question) FROM judgments JOIN samples s USING (sample_id)
              GROUP BY judge"""
IMPORTS = "from voirdire.plugins import *\n"


@pytest.fixture
def use(monkeypatch):
    """Puts a folder of packages on the path, and forgets the plugins, as a new process would have."""
    path = list(sys.path)

    def forget():
        for plugins in (PROVIDERS, registry._PLUGINS, rows._READERS):
            plugins._loaded.clear()
            vars(plugins).pop("_points", None)
        for name in [name for name in sys.modules if name.split(".")[0] in ("acme", "toy")]:
            del sys.modules[name]

    def use(folder):
        monkeypatch.setattr(sys, "path", [str(folder), *path])
        forget()

    yield use
    forget()


def installed(folder, version, code):
    """The entry points' module is the same in every version, so that the version alone tells them apart."""
    (folder / "source/acme").mkdir(parents=True)
    (folder / "source/acme/__init__.py").write_text("from acme.parts import *\n")
    (folder / "source/acme/parts.py").write_text(code)
    (folder / "source/pyproject.toml").write_text(MANUAL["toml"].replace("1.0", version))
    pip = [sys.executable, "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", folder / "site", folder / "source"], check=True)
    return folder / "site"


def declared(folder, code, name="toy", **groups):
    """A package as pip leaves it, whose entry points all name `toy:it`."""
    (info := folder / "site" / f"{name}-1.0.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text(f"Name: {name}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(
        "".join(f"[voirdire.{g}]\n{n} = toy:it\n" for g, n in groups.items())
    )
    (folder / "site/toy.py").write_text(IMPORTS + code)
    return folder / "site"


def test_the_manuals_package_judges_and_its_next_version_pays_for_no_call(tmp_path, mock, use, monkeypatch):
    def acme(call):
        if len(mock.calls) == 1:
            return 500, {}
        text = json.dumps({"reasoning": "So.", "quote": "", "verdict": "please" in call.body["input"]})
        return 200, {"text": text, "tokens_in": 1000, "tokens_out": 250}

    mock.reply = acme
    monkeypatch.setenv("ACME_API_KEY", "secret")
    big = {"provider": "acme", "model": "acme-1", "url": mock.root, "price": {"input": 1, "output": 4}}
    judges = {"big": big, "quick": {"provider": "keyword", "word": "please"}}
    config = write_project(tmp_path, None, CRITERIA, samples="monday.chat", judges=judges, budget=1)
    (tmp_path / "monday.chat").write_text("a => Sit, please.\nb => Sit!\n")

    use(installed(tmp_path / "one", "1.0", MANUAL["python"]))
    summary, results = score(config)
    assert dict(results.cells(VERDICTS)[1]) == {judge: ["true", "false"] for judge in (*judges, "check")}
    assert (len(mock.calls), mock.calls[0].headers["key"]) == (3, "secret")
    assert summary.cost == pytest.approx(2 * 0.002)

    contrary = MANUAL["python"].replace("word in", "word not in").replace("marks <=", "marks >")
    use(installed(tmp_path / "two", "2.0", contrary.replace('"answer": answer', '"answer": answer, "v": 2')))
    _, results = score(config)
    turned = {"big": ["true", "false"], "quick": ["false", "true"], "check": ["false", "true"]}
    assert dict(results.cells(VERDICTS)[1]) == turned
    assert (len(mock.calls), results.value("SELECT min(v) FROM samples")) == (3, 2)

    with pytest.raises(InputError, match="'big' is hosted by a vendor"):
        load_project(write_project(tmp_path, judges=judges, local_only=True))
    with pytest.raises(InputError, match=r"line 7: judges\.j: unknown key 'wrod'\. Did you mean 'word'"):
        load_project(write_project(tmp_path, judges={"j": {"provider": "keyword", "wrod": "x"}}))


def test_a_new_version_alone_changes_the_keys_of_shards(tmp_path, use):
    code = (
        "class it(PythonJudge):\n def decide(self, q): return Rated(VERDICT)\nfrom toy.other import VERDICT"
    )
    config, said = project(tmp_path, {"provider": "toy"}), []
    site = declared(tmp_path, "", providers="toy")
    (site / "toy").mkdir()
    (site / "toy/__init__.py").write_text(IMPORTS + code)
    for version, verdict in (("1.0", "true"), ("1.1", "false")):
        (site / "toy-1.0.dist-info/METADATA").write_text(f"Name: toy\nVersion: {version}\n")
        (site / "toy/other.py").write_text(f"VERDICT = {verdict!r}")
        use(site)
        said.append(score(config)[1].value("SELECT value FROM judgments"))
    assert said == ["true", "false"]


def test_a_vendor_of_chat_completions_takes_only_data(tmp_path, mock, use, monkeypatch):
    code = f"class it(HttpJudge):\n usual_address = '{mock.root}/v1'\n usual_key = 'TOY_KEY'"
    use(declared(tmp_path, code, providers="toy-cloud"))
    monkeypatch.setenv("TOY_KEY", "secret")
    assert tried(tmp_path, {"provider": "toy-cloud", "model": "m"})[0]["status"] == "rated"
    assert mock.calls[0].headers["authorization"] == "Bearer secret"


@pytest.mark.parametrize(
    ("code", "problem"), [("import absent", "cannot be loaded.*absent"), ("it = 1", "must be a")]
)
def test_a_broken_plugin_names_its_package_and_harms_nothing_else(tmp_path, mock, use, code, problem):
    use(declared(tmp_path, code, providers="toy", checks="toy", readers="toy"))
    assert tried(tmp_path, mock.judge())[0]["status"] == "rated"
    assert "toy" not in sys.modules
    named = rf"'toy' of the package toy 1\.0 {problem}"
    with pytest.raises(InputError, match=rf"line \d+: judges\.j: The provider {named}"):
        tried(tmp_path, {"provider": "toy"})
    with pytest.raises(InputError, match=rf"line \d+: .*The check {named}"):
        tried(tmp_path, mock.judge(), 1, [{"id": "c", "check": "toy"}])
    with pytest.raises(InputError, match=f"The reader {named}"):
        rows.read_rows(tmp_path / "a.toy", ())


@pytest.mark.parametrize(
    ("base", "method", "problem"),
    [
        ("PythonJudge", "def decide(self, question): return Rated('true', {'a': 1})", "must return a Rated"),
        ("PythonJudge", "def decide(self, q): 1 / 0", "raised ZeroDivisionError"),
        ("PythonJudge", "def decide(self, q): return True", "must return a Rated"),
        ("PythonJudge", "def decide(self, q): return Rated('yes')", "must choose among"),
        ("ModelJudge", "async def complete(self, p): 1 / 0", "raised ZeroDivisionError"),
        ("ModelJudge", "async def complete(self, p): return 'yes'", "must return a Reply"),
        ("Check", "def decide(self, a, s): return 'False', ''", "returned a str"),
        ("Check", "def decide(self, a, s): 1 / 0", "failed: ZeroDivisionError"),
    ],
)
def test_a_plugins_mistake_is_unrated(tmp_path, use, base, method, problem):
    use(declared(tmp_path, f"class it({base}):\n {method}", providers="toy", checks="toy"))
    judge, criteria = {"provider": "toy", "model": "m"}, PLAIN
    if base == "Check":
        judge, criteria = {"provider": "lexical"}, [{"id": "c", "check": "toy"}]
    (row,) = tried(tmp_path, judge, 1, criteria, retries=0)
    assert row["status"] == "unrated" and f"of the package toy 1.0 {problem}" in row["reason"]


def test_token_counts_that_are_none_cost_no_reply(tmp_path, use):
    reply = 'Reply(\'{"reasoning": "", "quote": "", "verdict": false}\'), Usage(None, None)'
    use(
        declared(
            tmp_path, f"class it(ModelJudge):\n async def complete(self, _): return {reply}", providers="toy"
        )
    )
    judges = {"j": {"provider": "toy", "model": "m"}}
    summary, _ = score(
        write_project(tmp_path, [{"answer": "So."}], [{"id": "ok", "ask": "Is it?"}], judges=judges)
    )
    assert (summary.rated, summary.calls) == (1, 1) and summary.input_tokens > 0


def test_a_readers_mistake_names_the_row(tmp_path, use):
    use(declared(tmp_path, "def it(path): return [{'answer': 'a'}, 'b']", readers="toy"))
    with pytest.raises(InputError, match=r"a\.toy, row 2: The reader 'toy' of the package toy 1\.0 failed"):
        list(rows.read_rows(tmp_path / "a.toy", ()))


def test_no_plugin_takes_anothers_name(tmp_path, mock, use, said):
    declared(tmp_path, "", "first", providers="toy")
    declared(tmp_path, "", "second", providers="toy")
    use(declared(tmp_path, "raise SystemExit", "third", providers="vllm"))
    assert tried(tmp_path, mock.judge())[0]["status"] == "rated"
    with pytest.raises(InputError, match=r"in the packages first 1\.0 and second 1\.0"):
        tried(tmp_path, {"provider": "toy"})
    assert said == [
        "The provider 'vllm' of the package third 1.0 is ignored, since a built-in one has that name."
    ]


def test_loading_a_config_imports_no_engine(tmp_path):
    judges = {name: {"provider": name, "model": "m"} for name in ("openai", "anthropic", "local")}
    judges |= {"a": {"provider": "vllm", "model": "m", "launch": True}, "b": {"provider": "lexical"}}
    config = write_project(tmp_path, judges=judges | {"c": {"provider": "recorded", "path": "r.csv"}})
    code = "import sys, voirdire.settings.project as p; p.load_project(sys.argv[1]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code, config], text=True).split()
    assert {"voirdire.judging", "voirdire.rubric", "polars", "aiohttp", "openai"}.isdisjoint(modules)
