"""The units that a rule is judged by: the whole answer, each sentence, a pair, a conversation or its turns.

Each has one module, which says what is asked and how the outcomes become one judgment.
"""

from collections.abc import Mapping

from voirdire.judging.units.conversations import Conversations, Turns
from voirdire.judging.units.pairs import Pairs
from voirdire.judging.units.sentences import Sentences
from voirdire.judging.units.unit import Unit
from voirdire.rubric.rule import UnitName

UNITS: Mapping[UnitName, Unit] = {
    "answer": Unit(),
    "sentence": Sentences(),
    "pair": Pairs(),
    "conversation": Conversations(),
    "turn": Turns(),
}
"""By `Rule.unit`."""
