"""Finds all the inputs of one comparison, and checks that they belong together."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._files.errors import BadInputError
from .pairing import check_pairing
from .sources import Source, find_source, labels_of

# These limits bound memory: a batch holds at least one row, and every row's results are kept.
_MOST_CLASSES, _MOST_ROWS = 2**24, 2**30


@dataclass(frozen=True)
class Inputs:
    reference: Source
    models: list[Source]
    selectors: dict[str, Source]  # "labels" and "where", if there are any
    classes: int  # how many are compared, from the first

    @property
    def logits(self) -> list[Source]:
        return [self.reference, *self.models]

    @property
    def sources(self) -> list[Source]:
        return [*self.logits, *self.selectors.values()]


def find_inputs(
    model_names: Sequence[str],
    reference_name: str,
    labels: str | None,
    where: str | None,
    classes: int | None,
) -> Inputs:
    *models, reference = logits = [
        find_source(name, True) for name in (*model_names, reference_name)
    ]
    _check_classes(logits, classes)
    for source in logits:
        if source.classes > _MOST_CLASSES or not 0 < source.row_count <= _MOST_ROWS:
            raise BadInputError(
                f"{source.name}: has {source.row_count:,} rows of {source.classes:,} classes; it "
                f"must have 1 to {_MOST_ROWS:,} rows of at most {_MOST_CLASSES:,}"
            )
    selectors = {}
    if llamas := [source.llama for source in logits if source.llama]:
        *others, last = llamas
        for llama in others:
            if not np.array_equal(llama.tokens(), last.tokens()):
                raise BadInputError(
                    f"{llama.path}: was made from another text than {last.path}, or with another "
                    "context size or number of chunks: their tokens differ"
                )
        if labels:
            raise BadInputError(f"{last.path}: brings its own labels; leave out --labels")
        selectors["labels"] = labels_of(last)
    for role, name in {"labels": labels, "where": where}.items():
        if name is not None:
            selectors[role] = find_source(name, False)
    check_pairing([*logits, *selectors.values()])
    return Inputs(reference, models, selectors, classes or reference.classes)


def _check_classes(logits: list[Source], classes: int | None) -> None:
    smallest, reference = min(logits, key=lambda source: source.classes), logits[-1]
    if classes is None:
        for model in logits:
            if model.classes != reference.classes:
                raise BadInputError(
                    f"{model.name}: has a vocabulary of {model.classes:,}; {reference.name} has "
                    f"one of {reference.classes:,}. If the rest is padding, compare only the first "
                    f"classes, with --classes {smallest.classes} or fewer"
                )
    elif not 0 < classes <= smallest.classes:
        raise BadInputError(
            f"{smallest.name}: has a vocabulary of {smallest.classes:,}, so --classes must be "
            f"from 1 to {smallest.classes}; got {classes}"
        )
