"""The page for many recordings: a row for each, with those first that need a look."""

from collections.abc import Sequence
from os import fsencode
from urllib.parse import quote

from bss.report.oddities import Entry, common_warnings, odd_first
from bss.report.page import render


def study_page(entries: Sequence[Entry], title: str) -> str:
    """Return a page that links to each recording's report."""
    rows = [(it, it.report and quote(fsencode(it.report)), why) for it, why in odd_first(entries)]
    return render(
        "study.html",
        title=title,
        rows=rows,
        n_failed=sum(bool(entry.error) for entry in entries),
        n_odd=sum(bool(reasons) and not entry.error for entry, _, reasons in rows),
        warnings=common_warnings(entries),
    )
