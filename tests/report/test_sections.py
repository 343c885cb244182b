from io import StringIO

from markdown_it import MarkdownIt
from rich.console import Console

from scalenet.report.sections import Section, print_sections, to_markdown


def test_names_stay_text_in_markdown():
    names = ["a|b", "<b>x</b>", "[1](2)", "*x* _y_ p_BH", "`c` &amp;", "0.5 [0.4, 0.6]", "\\"]
    text = to_markdown([Section("T", [{"Name": name} for name in names])])
    tokens = MarkdownIt().enable("table").parse(text)
    cells = [token.children for token in tokens if token.type == "inline"][2:]
    assert [[(it.type, it.content) for it in cell] for cell in cells] == [
        [("text", name)] for name in names
    ]


def test_a_narrow_terminal_cuts_no_name_or_number():
    row = {"Pair": "hodge-mp-residual vs gin-normalised"}
    row |= {f"column {i}": f"{i}.36e-06" for i in range(9)}
    console = Console(file=StringIO(), width=50, markup=False)
    print_sections([Section("\x1b[31m", [row])], console)
    printed = console.file.getvalue()
    assert {word for cell in row.values() for word in cell.split()} <= set(printed.split())
    assert max(map(len, printed.splitlines())) <= 50
    assert "\x1b" not in printed
