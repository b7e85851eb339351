import html
import json
import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from tests.ir.diff.programs import program, text
from tests.passes.var_mean_programs import VarMean
from tests.workbench.commands.test_diff import AFTER, BEFORE, log

CHROMIUM_FLAGS = [
    *("--headless", "--disable-gpu", "--disable-quic", "--no-first-run"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *(["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []),
]
USER = """<script>
const seen = {}, one = (selector) => document.querySelector(selector);
const sheet = () => new DOMMatrix(one(".sheet").style.transform);
const send = (target, Kind, name, fields) => target.dispatchEvent(new Kind(name, {bubbles: true, ...fields}));
const start = sheet();
one("[data-zoom=in]").click();
seen.zoom = sheet().a / start.a;
const zoomed = sheet();
send(one(".window"), PointerEvent, "pointerdown", {clientX: 10, clientY: 10});
send(window, PointerEvent, "pointermove", {clientX: 50, clientY: 40});
send(window, PointerEvent, "pointerup");
send(window, PointerEvent, "pointermove", {clientX: 90, clientY: 90});
seen.pan = [Math.round(sheet().e - zoomed.e), Math.round(sheet().f - zoomed.f)];
send(one(".window"), WheelEvent, "wheel", {ctrlKey: true, deltaY: 100});
seen.wheelZoomsOut = sheet().a < zoomed.a;
send(one(".window"), KeyboardEvent, "keydown", {key: "0"});
seen.fits = sheet().a <= 1 && sheet().f === 0;
one("button[data-view=after]").click();
seen.visible = [...document.querySelectorAll(".sheet > div")].filter((view) => view.offsetHeight).map((view) => view.dataset.view);
send(one(".window"), PointerEvent, "pointerdown");
send(one(".sheet [data-view=after] .node.added text"), MouseEvent, "click");
seen.found = one(".found").textContent.trim();
const rows = () => [...document.querySelectorAll("#step1 .text tr")].filter((row) => row.offsetHeight).length;
const folded = rows();
one(".fold button").click();
seen.unfolded = rows() - folded;
seen.requests = performance.getEntriesByType("resource").length;
document.body.innerHTML = "<pre id=seen></pre>";
one("#seen").textContent = JSON.stringify(seen);
</script>"""


@pytest.fixture
def report(irwb, tmp_path):
    """Write a report on some texts; gives the command's result and the page."""

    def write(before, *options, after=None):
        (tmp_path / "a.mlir").write_text(before)
        if after:
            (tmp_path / "b.mlir").write_text(after)
            options = ("--against", tmp_path / "b.mlir", *options)
        result = irwb("report", tmp_path / "a.mlir", *options, "-o", tmp_path / "report.html")
        return result, (tmp_path / "report.html").read_text("utf-8")

    return write


def tags(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda name, attributes: found.append((name, dict(attributes)))
    parser.feed(page)
    return found


def test_a_report_has_everything_and_needs_nothing(report):
    result, page = report(str(VarMean((16, 8), (0,))), "-p", "fuse-var-mean,symbol-dce")
    assert result.exit_code == 0
    for expected in (
        "fuse-var-mean",
        "become one pass",
        "≈ rounding",
        "Kernels: ",
        "as step 1",
        "<mark>",
    ):
        assert expected in page
    assert [name for name, _ in tags(page)].count("svg") == 3
    links = [
        link for _, found in tags(page) for key, link in found.items() if key in ("src", "href")
    ]
    assert links and all(link.startswith("#") for link in links)


def test_a_mismatch_is_explained_and_sets_the_status(report):
    result, page = report(BEFORE, "--no-timings", after=AFTER)
    assert result.exit_code == 1
    assert "✗ mismatch" in page and "First bad op" in page and "times: not measured" in page


def test_what_was_not_verified_says_unchecked(report):
    result, page = report(BEFORE, "--no-verify", "--no-timings", after=AFTER)
    assert result.exit_code == 0 and "? unchecked" in page and "= exact" not in page


def test_text_from_the_ir_stays_text(report):
    markup = "</script><img src=x>"
    after = BEFORE.replace(
        "  return", f'  "a.{markup}"(%x) {{a.b = "{markup}"}} : (f32) -> ()\n  return'
    )
    result, page = report(BEFORE, after=after)
    assert result.exit_code == 3 and html.escape(markup) in page
    names = [name for name, _ in tags(page)]
    assert "img" not in names and names.count("script") == 1


def test_a_log_with_a_dump_that_does_not_parse(report):
    _, page = report(log(BEFORE, AFTER, AFTER.replace("math.sqrt", "secret.op")))
    assert "this dump cannot be read" in page and "<mark>secret.op</mark>" in page


def test_a_long_log_lists_only_the_steps_that_matter(report):
    _, page = report(log(*[BEFORE] * 40, AFTER), "--no-verify", "--no-timings")
    assert "39 steps that change nothing are not listed" in page
    assert "pass-40" in page and "pass-39" not in page


def test_a_huge_diff_is_cut_short_and_says_so(report):
    before = text(program(0, 2500))
    _, page = report(before, "--no-verify", "--no-timings", after=before.replace("f32", "f64"))
    assert "505 more lines are left out; <code>irwb diff --step 1</code>" in page


def test_the_input_is_never_overwritten(irwb, tmp_path):
    (path := tmp_path / "a.mlir").write_text(BEFORE)
    assert irwb("report", path, "-p", "cse", "--no-timings", "-o", path).exit_code == 2
    assert path.read_text() == BEFORE


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
def test_in_a_browser(report, tmp_path):
    _, page = report(BEFORE, "--no-verify", "--no-timings", after=AFTER)
    (driven := tmp_path / "driven.html").write_text(
        page.replace("</body>", f"{USER}</body>"), "utf-8"
    )
    command = ["chromium", *CHROMIUM_FLAGS, f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    dom = subprocess.run(
        [*command, driven.as_uri()], capture_output=True, text=True, timeout=120
    ).stdout
    assert json.loads(html.unescape(re.search(r'<pre id="seen">(.*?)</pre>', dom)[1])) == {
        "zoom": pytest.approx(1.25, rel=1e-3),
        "pan": [40, 30],
        "wheelZoomsOut": True,
        "fits": True,
        "visible": ["after"],
        "found": "%4 = math.sqrt %3 : f32",
        "unfolded": 2,
        "requests": 0,
    }
