"""The judges that the manual and the templates show."""

import inspect
import re
from typing import get_args

import anthropic
import pytest
import yaml
from anthropic.resources.messages import messages
from openai.types.shared import chat_model

from tests.support import ROOT
from voirdire.settings.project import project_from

FILES = [ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("config/templates/*/voirdire.yaml")]


def current_models():
    """Those that the pinned SDKs list, and for which they announce no end."""
    ending = re.findall(r'"([\w.-]+)"', inspect.getsource(chat_model).partition("Deprecated values")[2])
    listed = {*get_args(chat_model.ChatModel), *get_args(get_args(anthropic.types.Model)[0])}
    assert ending
    return listed - {*ending, *getattr(messages, "DEPRECATED_MODELS", ())}


def test_the_vendors_models_exist():
    entry = r"(?:\bmodel: |answers_as: |openai:|anthropic:)(?:openai/)?((?:gpt-\d|claude-)[\w.-]*)"
    named = {model for file in FILES for model in re.findall(entry, file.read_text())}
    assert len(named) >= 2
    assert not named - current_models()


@pytest.mark.parametrize(
    "recipe", re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/services.md").read_text(), re.S)
)
def test_each_recipe_loads_and_has_a_price(recipe):
    project = project_from({"samples": "s.jsonl", "rubric": "grounded"} | yaml.safe_load(recipe), None)
    assert [judge.prices().known for judge in project.judges.values()] == [True]
