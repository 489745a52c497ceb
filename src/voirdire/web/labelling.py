"""The pages of `voirdire gold label`. Only the review holds verdicts: those on record as revealed."""

import string
import threading
from functools import lru_cache
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, FastAPI, HTTPException, Request, Response
from fastapi.responses import RedirectResponse

from voirdire.errors import InputError, VoirdireError
from voirdire.gold.card import Card, CardId, best_level
from voirdire.gold.catalog import catalog_of
from voirdire.gold.history import LabelHistory
from voirdire.gold.labelling import LONGEST_NOTE, Deck, Overtaken, has_unpublished_labels, joined
from voirdire.gold.labelling_review import reviewed_cards
from voirdire.gold.raters import LONGEST_NAME, rater_name
from voirdire.pages.answer_details import answer_details, card_texts
from voirdire.pages.paging import Page
from voirdire.pages.render import url
from voirdire.pages.trust import by_criterion
from voirdire.rubric.scale import Scale
from voirdire.settings.project import Project
from voirdire.web.access import Access
from voirdire.web.app import Latest, application, show

_LONGEST_FORM = 100_000
_UNSURE, _UNDO, _REVEAL = "u", "z", "r!"
_REVIEWED_AT_ONCE = 20


async def _form(request: Request) -> dict[str, str]:
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > _LONGEST_FORM:
            raise HTTPException(413, "The form is too long.")
    return dict(parse_qsl(body.decode(errors="replace")))


Form = Annotated[dict[str, str], Depends(_form)]


def level_keys(scale: Scale) -> dict[str, str]:
    """A key for each level: its own digit or initial where that is free, or else a spare letter."""
    values = list(scale.by_value)
    if scale.binary:
        return {"true": "y", "false": "n"}
    keys: dict[str, str] = {}
    for value in sorted(values, key=len):
        own = value[:1].lower()
        fitting = own in string.ascii_lowercase or (own in string.digits and len(value) == 1)
        if own and fitting and own not in (_UNSURE, _UNDO, *keys.values()):
            keys[value] = own
    spare = (key for key in string.ascii_lowercase if key not in (_UNSURE, _UNDO, *keys.values()))
    return {value: keys.get(value) or next(spare, "") for value in values}


def _reveal_key(deck: Deck) -> str:
    """No level's key, which pressed once too often would reveal the verdicts for good."""
    scales = {card.rule.scale for card in deck.cards.values()}
    taken = {key for scale in scales for key in level_keys(scale).values()}
    return next(key for key in _REVEAL if key not in taken)


class Labelling:
    def __init__(self, project: Project, rater: str | None, stale: bool) -> None:
        self._project, self._rater, self._stale = project, rater, stale
        self._latest = Latest(project.out.results)
        self._catalog = lru_cache(maxsize=1)(catalog_of)
        self._restating, self._writing = threading.Lock(), threading.Lock()
        self._was_stale: set[CardId] = set()
        self._drafts: dict[tuple[str, str], str] = {}
        """Notes that were typed but not saved, by labeller and card."""

    @property
    def unpublished(self) -> bool:
        results = self._latest()
        return has_unpublished_labels(results, self._project.out.gold, self._catalog(results))

    def app(self, access: Access) -> FastAPI:
        pages = APIRouter()
        pages.get("/")(self.start)
        pages.get("/label")(self.card)
        pages.post("/label")(self.label)
        pages.post("/undo")(self.undo)
        pages.get("/review")(self.review)
        pages.post("/review")(self.reveal)
        return application(pages, access, {})

    def deck(self, rater: str) -> Deck:
        try:
            name = rater_name(rater, self._project.judges)
        except InputError as error:
            raise HTTPException(400, str(error)) from None
        deck = self.deck_of(name)
        self._was_stale |= {card.cell for key, card in deck.cards.items() if key not in deck.given}
        return deck

    def deck_of(self, name: str) -> Deck:
        results = self._latest()
        history = LabelHistory(self._project.out, self._catalog(results))
        return Deck(results, history, name, self._stale, self._was_stale)

    def publish(self) -> bool:
        """Brings the validation up to date, with no judge call. False while a run holds the folder."""
        from voirdire.pipeline.restate import restate_if_free

        with self._restating:
            return not self.unpublished or bool(restate_if_free(self._project))

    def start(self, request: Request) -> Response:
        if self._rater:
            return _go("/label", rater=self._rater)
        return show(request, "sign_in.html", longest=LONGEST_NAME)

    def card(self, request: Request, rater: str = "", card: str = "", page: int = 0) -> Response:
        """`page` is that of the review, if the labeller came from there."""
        if not rater:
            return _go("/")
        deck = self.deck(rater)
        shown = _card(deck, card) if card else deck.next()
        if shown is None:
            keys = {"undo": _UNDO, "reveal": _reveal_key(deck)}
            return show(request, "labelled.html", 200, deck=deck, stale=self._stale, **keys)
        return self._show_card(request, deck, shown, page)

    def _show_card(self, request: Request, deck: Deck, card: Card, page: int, status: int = 200) -> Response:
        rule, texts = deck.texts(card)
        given, taken_back = deck.given.get(card.key), deck.taken_back(card)
        noted = given or taken_back
        return show(
            request,
            "label.html",
            status,
            deck=deck,
            card=card,
            rule=rule,
            texts=card_texts(texts),
            given=given,
            taken_back=taken_back,
            overtaken=status == 409,
            note=joined(noted.note if noted else None, self._drafts.get((deck.rater, card.key))),
            best=best_level(card.rule),
            keys=level_keys(card.rule.scale),
            page=page or None,
            unsure=_UNSURE,
            undo=_UNDO,
            longest=LONGEST_NOTE,
        )

    def label(
        self, request: Request, rater: str, card: str, form: Form, seen: int = 0, page: int = 0
    ) -> Response:
        """`seen` is the id of the label that the card showed."""
        if ("value" in form) == ("unsure" in form):
            raise HTTPException(400, "Choose one level, or “unsure”.")
        with self._writing:
            deck = self.deck(rater)
            shown = _card(deck, card)
            try:
                deck.label(shown, form.get("value"), _note(form), seen)
            except Overtaken:
                self._drafts[deck.rater, card] = _note(form)
                return self._show_card(request, deck, shown, page, 409)
            except InputError as error:
                raise HTTPException(400, str(error)) from None
        self._drafts.pop((deck.rater, card), None)
        if shown in deck.revealed and (page or card in deck.given):
            return _go("/review", rater=deck.rater, page=page or None)
        return _go("/label", rater=deck.rater)

    def undo(self, rater: str, form: Form, card: str = "", page: int = 0) -> Response:
        with self._writing:
            deck = self.deck(rater)
            shown = _card(deck, card) if card else None
            undone = deck.undo(shown)
        given = deck.given.get(card)
        if shown and _note(form) != (given and given.note):
            self._drafts[deck.rater, card] = _note(form)
        return _go("/label", rater=deck.rater, card=undone and undone.key, page=page or None)

    def reveal(self, request: Request, rater: str) -> Response:
        deck = self.deck(rater)
        deck.reveal()
        try:
            trouble = "" if self.publish() else "Another run is using the output folder. Let it end first."
        except VoirdireError as error:
            trouble = str(error)
        if trouble:
            return self._review(request, self.deck(rater), 1, trouble)
        return _go("/review", rater=deck.rater)

    def review(self, request: Request, rater: str = "", page: int = 1) -> Response:
        return self._review(request, self.deck(rater), page) if rater else _go("/")

    def _review(self, request: Request, deck: Deck, number: int, trouble: str = "") -> Response:
        compared = reviewed_cards(deck)
        listed = [each for each in compared if each.differs or each.label.after_reveal]
        page = Page.nearest(len(listed), number, _REVIEWED_AT_ONCE)
        listed = listed[page.start : page.start + page.size]
        ids = list({each.card.sample_id for each in listed})
        about = {d.sample["sample_id"]: d for d in answer_details(deck.results, ids)} if ids else {}
        page.rows = [{"comparison": each, "details": about[each.card.sample_id]} for each in listed]
        return show(
            request,
            "review.html",
            deck=deck,
            page=page,
            compared=len(compared),
            matching=sum(each.panel is not None and each.panel == each.label.value for each in compared),
            hidden=len({card.sample_id for card in deck.finished() if card not in deck.revealed}),
            validation=by_criterion(deck.results, "validation") if deck.all_revealed else None,
            corrected=deck.results.rows("FROM corrected WHERE model = 'all'"),
            reveal=_reveal_key(deck),
            unpublished=self.unpublished,
            trouble=trouble,
        )


def _note(form: dict[str, str]) -> str:
    return form.get("note", "").replace("\r\n", "\n")


def _card(deck: Deck, key: str) -> Card:
    if key not in deck.cards:
        raise HTTPException(
            409, "A new run has changed this rule or answer. Nothing was saved. Go on from the start page."
        )
    return deck.cards[key]


def _go(path: str, **query: Any) -> Response:
    return RedirectResponse(url(path, **query), 303)
