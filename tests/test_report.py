import random
import runpy
import time
from dataclasses import replace

import matplotlib
import pytest
from conftest import ROOT, TEXTS, one_step
from hypothesis import given, strategies
from PIL import Image

from autoaug import Policy
from autoaug.ops import OPERATIONS
from autoaug.policy import NO_AUGMENTATION
from autoaug.report.differences import differences
from autoaug.report.page import Findings, write_report
from autoaug.scoring.comparison import Comparison
from autoaug.tuning.result import Result

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

SCRIPT = runpy.run_path(str(ROOT / "scripts/make_report_picture.py"))
POLICY = one_step("keyboard_typo", 0.2, probability=0.4)
MIXED = Policy(sub_policies=((*POLICY.steps, *one_step("word_delete").steps), tuple(one_step("word_swap").steps)))
HELPS = Findings(
    Result(
        policy=POLICY,
        verdict="helps",
        task="classification",
        metric="accuracy",
        baseline=70.0,
        gain=4.2,
        interval=(1.1, 7.3),
        rows_to_settle=None,
        seeds_to_settle=None,
        breakdown={},
        measured_on="test",
        measured_rows=400,
        seeds=4,
        steps=60,
        rows=60,
        trials=6,
        seconds=1.0,
        notes=["2 rows have no text."],
    ),
    trials=[
        (NO_AUGMENTATION, 0.0),
        (one_step("word_delete"), -1.5),
        (one_step("keyboard_typo"), 0.5),
        (one_step("word_swap"), None),
        (POLICY, 2.5),
        (MIXED, 3.0),
    ],
    classes=[("complaint", 10, 80.0, 75.0), ("praise", 390, 60.0, 68.0)],
    examples=[("praise", "The staff helped us.", "The stsff helped us.")],
    usage='Policy.load("run/policy.json")',
)


def changed(findings, **fields):
    return replace(findings, result=replace(findings.result, **fields))


MARKUP = '</pre></style><script>document.title = 1</script><img src="dot.png"> $\\x{$ &amp; {{ 1 }}'
NAMES = [MARKUP, "退款申请", "شكوى العميل", "👩‍👩‍👧 family", "long_" * 60]
LONG = " ".join(random.Random(0).choices(" ".join(TEXTS).split(), k=1000))
UNAUGMENTED = changed(
    replace(HELPS, examples=[]), policy=NO_AUGMENTATION, verdict="no gain", gain=0.0, interval=(0.0, 0.0)
)
CASES = {
    "helps": HELPS,
    "unclear": changed(HELPS, verdict="unclear", interval=(-9, 40), measured_on="cross-validation", rows_to_settle=900),
    "harms": changed(HELPS, verdict="no gain", gain=-30.0, interval=(-30.5, -29.5)),
    "no augmentation": UNAUGMENTED,
    "one trial": replace(UNAUGMENTED, trials=HELPS.trials[:1], classes=[]),
    "awkward": Findings(
        replace(
            HELPS.result,
            policy=MIXED.model_copy(update={"protect": ("<b>card</b>",)}),
            metric=f"f1:{MARKUP}",
            notes=[*NAMES, "half \ud83d a pair"],
            breakdown=dict.fromkeys(NAMES, Comparison("unclear", 50.0, -10.5, (-22.0, 11.0))),
        ),
        trials=[*HELPS.trials, *((one_step(name), -place / 9) for place, name in enumerate(OPERATIONS))],
        classes=[(name, 1 + n, 50.0, 100 - 1.3 * n) for n, name in enumerate([*NAMES, *map(str, range(72))])],
        examples=[
            *((name, f"{name} \ud83d", f"{name} {name}") for name in NAMES),
            *(("long", LONG, one_step("keyboard_typo", size).fit([LONG])([LONG])[0]) for size in (0.1, 0.3, 1)),
            ("last word", f"{LONG} early", f"{LONG} late"),
            ("rewritten", LONG, "rewritten"),
            ("grown", "Short.", LONG),
        ],
        usage=MARKUP + "/folder" * 40,
    ),
}


@pytest.mark.parametrize(
    ("before", "after", "marked"),
    [
        ("a big box", "a large box", "a [big]{large} box"),
        ("badly damaged.", "badly.", "badly[ damaged]."),
        ("The parcel", "parcel", "[The ]parcel"),
        ("late box", "late, box", "late{,} box"),
        ("服务很好啊", "服务不错啊", "服务[很好]{不错}啊"),
        ("यह किताब", "यह कताब", "यह [किताब]{कताब}"),
        ("hi 👩‍👩‍👧", "hi 👩‍👩‍👦", "hi [👩‍👩‍👧]{👩‍👩‍👦}"),
    ],
)
def test_differences_are_whole_words(before, after, marked):
    forms = {"same": "{}", "removed": "[{}]", "added": "{{{}}}"}
    assert "".join(forms[kind].format(text) for kind, text in differences(before, after)) == marked


@given(*[strategies.text("ab .\n\t好\u0301")] * 2)
def test_differences_make_up_both_texts(before, after):
    pieces = list(differences(before, after))
    assert "".join(text for kind, text in pieces if kind != "added") == before
    assert "".join(text for kind, text in pieces if kind != "removed") == after


def test_the_same_findings_give_the_same_bytes_whatever_matplotlib_is_set_to(tmp_path):
    write_report(HELPS, tmp_path / "first.html")
    with matplotlib.rc_context({"text.usetex": True, "lines.linestyle": ":"}):
        before = matplotlib.rcParams.copy()
        write_report(HELPS, tmp_path / "second.html")
        assert matplotlib.rcParams.copy() == before
    assert (tmp_path / "first.html").read_bytes() == (tmp_path / "second.html").read_bytes()


def test_long_rows_and_many_classes_are_quick(tmp_path):
    started = time.process_time()
    write_report(CASES["awkward"], tmp_path / "report.html")
    assert time.process_time() - started < 3


def test_a_full_disk_leaves_the_earlier_report(tmp_path, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    (tmp_path / "report.html").write_text("earlier")
    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(OSError, match="No space"):
        write_report(HELPS, tmp_path / "report.html")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


@pytest.fixture(scope="module")
def browser():
    if not SCRIPT["CHROMIUM"]:
        pytest.skip(SCRIPT["NO_CHROMIUM"])
    with SCRIPT["chromium"]() as browser:
        yield browser


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a report at a phone's size. It must ask for nothing but itself, and its policy have nothing to block."""
    path, requests, complaints = tmp_path / "report.html", [], []

    def open_report(findings):
        write_report(findings, path)
        page.goto(path.as_uri())
        return page

    with browser.new_page(viewport={"width": 360, "height": 740}, offline=True) as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        yield open_report
    assert (requests, complaints) == ([path.as_uri()], [])


def texts(page, selector):
    return page.locator(selector).all_text_contents()


@pytest.mark.parametrize("case", CASES)
def test_the_verdict_and_its_chart_come_first_and_everything_fits(opened, case):
    page = opened(CASES[case])
    assert page.inner_text("body").startswith(f"Verdict: {CASES[case].result.verdict}")
    chart = page.locator("#verdict svg").first.bounding_box()
    assert chart["y"] + chart["height"] < 740
    for summary in page.locator("summary").all():
        summary.click()
    for width in (360, 720, 1280):
        page.set_viewport_size({"width": width, "height": 740})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        cut_or_tiny = """labels => labels.filter(label => {
            const box = label.getBoundingClientRect(), chart = label.ownerSVGElement.getBoundingClientRect();
            const size = parseFloat(getComputedStyle(label).fontSize) * label.getScreenCTM().a;
            return size < 11 || box.left < chart.left || box.right > chart.right || box.bottom > chart.bottom;
        }).map(label => label.textContent)"""
        assert page.locator("svg text").evaluate_all(cut_or_tiny) == []


@pytest.mark.parametrize(
    ("case", "sections"),
    [
        ("helps", "policy operations progress classes examples notes usage"),
        ("harms", "policy operations progress classes examples notes"),
        ("no augmentation", "policy operations progress classes notes"),
        ("one trial", "policy progress notes"),
    ],
)
def test_only_sections_with_something_to_say_are_shown(opened, case, sections):
    assert [section.get_attribute("id") for section in opened(CASES[case]).locator("section").all()] == sections.split()


def test_the_figures_are_the_findings(opened):
    page = opened(HELPS)
    assert {"70.0", "74.2", "+4.2", "+1.1", "+7.3"} <= set(texts(page, "#verdict svg text"))
    assert "40% of rows: keyboard_typo" in page.inner_text("#policy")
    # Neither the dropped trial nor the one that mixes operations counts for any of them.
    assert texts(page, "#operations .bar :is(bdi, b)") == ["keyboard_typo", "+2.5", "word_delete", "−1.5"]
    assert "+3.0 points, came at trial 6" in page.inner_text("#progress")
    assert texts(page, "#classes .bar :is(bdi, b)") == ["praise", "+8.0", "complaint", "−5.0"]
    assert texts(page, "#classes .faint bdi") == ["complaint"]
    assert texts(page, "article :is(del, ins)") == ["staff", "stsff"]


def test_without_augmentation_only_the_baseline_is_scored(opened):
    page = opened(UNAUGMENTED)
    assert "interval" not in page.inner_text("#verdict")
    assert texts(page, "#classes .bar b") == ["80.0", "60.0"]


def test_a_single_trial_does_not_claim_that_augmentation_failed(opened):
    assert "not been tried" in opened(CASES["one trial"]).inner_text("h1")


def test_markup_stays_text(opened):
    page = opened(CASES["awkward"])
    assert page.locator("script, img").count() == 0
    assert page.get_attribute("[http-equiv=Content-Security-Policy]", "content").startswith("default-src 'none';")
    for place in ("td bdi", "#classes bdi", "article h3", "#notes li"):
        assert texts(page, place)[: len(NAMES)] == NAMES
    for place in (".lead", "article p", "article ins", "#usage"):
        assert MARKUP in page.inner_text(place)
    assert "<b>card</b>" in page.inner_text("#policy")
    assert texts(page, "#notes li")[-1] == r"half \ud83d a pair"


def test_long_lists_fold_and_long_rows_are_cut_to_their_edits(opened):
    page = opened(CASES["awkward"])
    assert (page.locator("#classes .bar").count(), page.locator("#classes .bar:visible").count()) == (77, 10)
    assert max(map(len, texts(page, "article p"))) < 1000
    assert texts(page, "article:has-text('last word') :is(del, ins)") == ["early", "late"]


def test_the_picture_is_small(browser, tmp_path):
    write_report(HELPS, tmp_path / "report.html")
    SCRIPT["save_picture"](browser, tmp_path / "report.html", tmp_path / "report.png")
    with Image.open(tmp_path / "report.png") as picture:
        assert picture.width > picture.height > 500
    assert (tmp_path / "report.png").stat().st_size < 100_000
