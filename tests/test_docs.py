"""The manual's programs run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# A program starts with its imports; other blocks are fragments, shown for their shape.
PROGRAMS = [
    pytest.param(code, id=f"{page.name} {number}")
    for page in PAGES
    for number, code in enumerate(
        re.findall(r"```python\n((?:from|import) .*?)```", page.read_text(), re.S)
    )
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_a_program_runs_and_prints_its_result(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = (f"Town {n},{n % 3 * 40 + n},{n % 3 * -9 + n}\n" for n in range(12))
    Path("markets.csv").write_text("market,income,age\n" + "".join(rows))
    exec(code, {})
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []
