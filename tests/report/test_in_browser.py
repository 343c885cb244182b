import shutil
import sys

import pytest
from browser import Browser
from toy_graph_sets import stars
from toy_reports import HOSTILE, fitted, hostile_fit, study_of
from toy_tasks import graph_for

import scalenet
from scalenet.report.text import printable

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(
    not CHROMIUM or sys.platform == "win32", reason="needs chromium on PATH, and sh"
)

RESULTS = {
    "two classes": lambda _: fitted(),
    "sixty classes": lambda _: fitted([f"department {k}" for k in range(60)], n=900),
    "graphs": lambda _: scalenet.GraphClassifier().fit(stars()),
    "a number": lambda _: scalenet.NodeRegressor(model="ridge").fit(graph_for("regression")),
    "tags": lambda _: scalenet.NodeClassifier(model="ridge").fit(graph_for("multilabel")),
    "hostile fit": lambda _: hostile_fit(),
    "hostile inspection": lambda _: scalenet.inspect(hostile_fit().predictor.scored.data),
    "hostile study": lambda folder: study_of(dict.fromkeys(HOSTILE, 0.6), folder),
}


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    browser = Browser(CHROMIUM, tmp_path_factory.mktemp("profile"))
    yield browser
    browser.close()


@pytest.mark.parametrize("name", RESULTS)
def test_a_report_asks_for_nothing_logs_nothing_and_fits_the_screen(browser, tmp_path, name):
    report, path = scalenet.make_report(RESULTS[name](tmp_path)), tmp_path / "report.html"
    report.save(path)
    for width in (1280, 360):
        visit = browser.visit(path, width)
        assert visit.requests == [path.as_uri()]
        assert visit.complaints == []
        assert visit.width <= width
        assert report.headline in visit.text
        if name.startswith("hostile"):
            assert [label for label in HOSTILE if printable(label) not in visit.text] == []


def test_a_notebook_has_no_content_policy_and_is_as_quiet(browser, tmp_path):
    path = tmp_path / "cell.html"
    cell = scalenet.make_report(hostile_fit())._repr_html_()
    path.write_text(f"<!DOCTYPE html><meta charset=utf-8>{cell}", encoding="utf-8")
    visit = browser.visit(path, 800)
    assert (visit.requests, visit.complaints) == ([path.as_uri()], [])


def test_the_browser_would_notice(browser, tmp_path):
    path = tmp_path / "bad.html"
    path.write_text(f"<!DOCTYPE html><p style='width: 900px'>{''.join(HOSTILE[:6])}", "utf-8")
    visit = browser.visit(path, 360)
    assert (tmp_path / "missing.png").as_uri() in visit.requests
    assert "error" in [complaint.get("type") for complaint in visit.complaints]
    assert visit.width > 360
