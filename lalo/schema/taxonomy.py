"""Coarse names, such as a genus, and the classes that they stand for."""

import csv
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from lalo.formats.inputs import file_of, read_content
from lalo.formats.source import Source, encoding_of, lines_of
from lalo.formats.table import Table
from lalo.messages import LaloError, Remarks, quote
from lalo.options import ReadOptions


@dataclass(frozen=True)
class Taxonomy:
    """``links`` are pairs of a name and its parent. A name may have several, or be its own."""

    file: str
    links: tuple[tuple[str, str], ...]

    def __str__(self) -> str:
        return self.file

    @classmethod
    def read(cls, file: object) -> "Taxonomy":
        """A header does no harm: it is one more line, about names that no row has."""
        if isinstance(file, Taxonomy):
            return file
        source = file_of(file)
        lines = [[name for cell in line if (name := cell.strip())] for line in _lines(source)]
        links = (link for names in lines for link in pairwise([*names[:1], *names]))
        return cls(source.name, tuple(dict.fromkeys(links)))

    @cached_property
    def leaves(self) -> dict[str, frozenset[str]]:
        """For every name, its descendants that have none themselves."""
        children: dict[str, set[str]] = {name: set() for link in self.links for name in link}
        for child, parent in self.links:
            children[parent] |= {child} - {parent}
        found: dict[str, frozenset[str]] = {}
        try:
            for name in TopologicalSorter(children).static_order():
                below = frozenset(leaf for child in children[name] for leaf in found[child])
                found[name] = below or frozenset([name])
        except CycleError as error:
            circle = " under ".join(map(quote, error.args[1]))
            raise LaloError(f"The taxonomy has a cycle: {circle}. Remove one link.") from error
        return found

    def sure_ancestors(
        self, P: sparse.csr_array, classes: NDArray, labels: NDArray, least: float
    ) -> tuple[NDArray, NDArray]:
        """Each label's deepest ancestor with ``least`` of its row of P, or "", and its share."""
        names, shares = np.full(len(labels), "", dtype=object), np.zeros(len(labels))
        for name, leaves in sorted(self.leaves.items(), key=lambda pair: len(pair[1])):
            if len(leaves) > 1:
                below = np.isin(classes, list(leaves))
                share = P @ below.astype(float)
                first = below[labels] & (share >= least) & (names == "")
                names[first], shares[first] = name, share[first]
        return names, shares


def _lines(source: Source) -> list[list[str]]:
    """Unlike a table's, the lines of a text file may differ in length."""
    if source.format() != "CSV":
        table, _ = read_content(source, ReadOptions(header_row=0), Remarks())
        if not isinstance(table, Table):
            raise LaloError("The taxonomy must be a table. Save it as CSV.")
        return [[*line] for line in zip(*map(table.text, table.columns), strict=True)]
    data = source.unpacked()
    lines = list(lines_of(data, encoding_of(data, None, Remarks())))
    separator = max("\t;,|", key=lambda mark: sum(mark in line for line in lines))
    return list(csv.reader(lines, delimiter=separator))
