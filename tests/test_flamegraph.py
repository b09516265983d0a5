"""The flame graph of a real recording, in a real browser, checked against the raw output of the same recording."""

import re
import sys
from xml.etree import ElementTree

import pytest

from browser import page_errors, prefer_scheme
from harness import record, run, wait_until

pytestmark = pytest.mark.unsanitized

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
Keys = webdriver.Keys

HOSTILE = ["</script><script>window.owned=1</script>", "]]><b id='owned'/>&amp;\"'\\", "שלום عالم", "计算🔥"]

JOB = f"""
import time

def spin(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        for _ in range(2000): pass

def descend(depth, seconds):
    return descend(depth - 1, seconds) if depth else spin(seconds)

def call_named(name, seconds):
    call = lambda: spin(seconds)
    fields = [field for field in ("co_name", "co_qualname") if hasattr(call.__code__, field)]
    call.__code__ = call.__code__.replace(**dict.fromkeys(fields, name))
    call()

def heavy(): descend(3, 0.12)
def light(): spin(0.06)
def nap(): time.sleep(0.15)

heavy()
light()
nap()
for name in {HOSTILE!r}: call_named(name, 0.05)
"""


class Recording:
    def __init__(self, folder):
        self.script, self.svg = folder / "job.py", folder / "out.svg"
        self.script.write_text(JOB, encoding="utf-8")
        recording = record("-r", 1000, "-o", self.svg, "--idle", "--", sys.executable, "-S", self.script)
        self.stacks, self.total = recording.stacks.items(), recording.total + recording.unsampled

    def weight(self, pattern, frames=slice(None)):
        return sum(weight for stack, weight in self.stacks if any(re.search(pattern, label) for label in stack[frames]))

    def share(self, weight):
        return pytest.approx(100 * weight / self.total, abs=0.006)


class Page:
    def __init__(self, driver, svg):
        self.driver = driver
        driver.get(svg.as_uri())

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def text(self, selector):
        return self.find(selector).get_property("textContent")

    def frames(self, selector="#texts > div"):
        """The label and the box on screen of each frame that is wide enough for text."""
        script = (
            "return [...document.querySelectorAll(arguments[0])].map(e => [e.textContent, e.getBoundingClientRect()])"
        )
        return self.driver.execute_script(script, selector)

    def names(self, selector="#texts > div"):
        return {label.split(" (")[0] for label, _ in self.frames(selector)}

    def box(self, name):
        boxes = [box for label, box in self.frames() if label.split(" (")[0] == name]
        return max(boxes, key=lambda box: box["width"])

    def point(self, box, click=False):
        actions = webdriver.ActionChains(self.driver, duration=0)
        actions.w3c_actions.pointer_action.move_to_location(int(box["x"] + box["width"] / 2), int(box["y"] + 2))
        (actions.click() if click else actions).perform()

    def type(self, *keys):
        webdriver.ActionChains(self.driver).send_keys(*keys).perform()

    def matched(self):
        share, samples = re.fullmatch(r"Matched ([\d.]+)% \(([\d,]+) samples?\)", self.text("#matched")).groups()
        return float(share), int(samples.replace(",", ""))


@pytest.fixture
def driver(browser):
    browser.set_window_size(1400, 900)
    prefer_scheme(browser, "light")
    yield browser
    assert page_errors(browser) == []


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return Recording(tmp_path_factory.mktemp("mixed"))


@pytest.fixture
def page(driver, mixed):
    return Page(driver, mixed.svg)


def test_widths_are_shares_of_the_window_with_the_root_on_top(page, mixed):
    root = page.box("all")
    assert root["width"] > 0.95 * page.driver.execute_script("return innerWidth")
    for name in "heavy", "light", "nap":
        assert page.box(name)["width"] == pytest.approx(root["width"] * mixed.weight(f"^{name} ") / mixed.total, abs=3)
    assert root["y"] < page.box("heavy")["y"] < page.box("descend")["y"]


def test_the_graph_follows_the_window(page):
    page.driver.set_window_size(700, 900)
    wait_until(lambda: page.box("all")["width"] < 700)
    assert page.box("all")["width"] > 600


@pytest.mark.parametrize("way_back", ["button", "escape", "root"])
def test_a_click_zooms_and_can_be_undone(page, way_back):
    before = page.frames()
    assert not page.find("#reset").is_enabled()
    page.point(page.box("light"), click=True)
    assert page.box("light")["width"] == page.box("all")["width"]
    assert "heavy" not in page.names()
    assert {"all", "<module>"} <= page.names("#texts > .faded")
    if way_back == "button":
        page.point(page.frames("#reset")[0][1], click=True)
    elif way_back == "escape":
        page.type(Keys.ESCAPE)
    else:
        page.point(page.box("all"), click=True)
    assert page.frames() == before


def test_the_tooltip_has_the_label_the_path_and_both_weights(page, mixed):
    page.point(page.box("heavy"))
    assert re.fullmatch(r"heavy \(job\.py:\d+\)", page.text("#tooltip > div"))
    assert page.text("#tooltip .path") == str(mixed.script)
    cells = [text.replace(",", "") for text, _ in page.frames("#tooltip td")]
    total, total_share, own, own_share = (float(re.match(r"[\d.]+", cell)[0]) for cell in cells)
    assert (total, own) == (mixed.weight("^heavy "), mixed.weight("^heavy ", slice(-1, None)))
    assert (total_share, own_share) == (mixed.share(total), mixed.share(own))
    page.point(page.frames("#title")[0][1])
    assert page.find("#tooltip").get_property("hidden")


@pytest.mark.parametrize(
    ("query", "pattern"),
    [
        ("descend", "descend"),  # Recursive: nested matches count once.
        ("^(HEAVY|light) ", "^(heavy|light) "),
        ("light (job", r"light \(job"),  # Not a regular expression.
        ("</script>", "</script>"),
    ],
)
def test_search_marks_matches_and_sums_them(page, mixed, query, pattern):
    page.type("/", query)
    assert page.matched() == (mixed.share(mixed.weight(pattern)), mixed.weight(pattern))
    marked = [label for label, _ in page.frames("#texts > .match")]
    assert marked
    assert marked == [label for label, _ in page.frames() if re.search(pattern, label)]


def test_a_marker_is_not_a_character_class(page):
    page.type("/", "[absent]")
    assert page.text("#matched") == "No match"


def test_the_keyboard_finds_zooms_and_backs_out(page):
    webdriver.ActionChains(page.driver).key_down(Keys.CONTROL).send_keys("f").key_up(Keys.CONTROL).perform()
    page.type("^light ", Keys.ENTER)
    assert page.box("light")["width"] == page.box("all")["width"]
    page.type(Keys.ESCAPE)
    assert (page.text("#matched"), page.frames(".match")) == ("", [])
    assert "heavy" not in page.names()
    page.type(Keys.ESCAPE)
    assert "heavy" in page.names()


def test_hostile_names_stay_text(page):
    for name in HOSTILE:
        page.point(page.box(name))
        assert page.text("#tooltip .name") == name
    assert page.driver.execute_script("return [typeof owned, document.getElementById('owned')]") == ["undefined", None]


def luminance(colour):
    channels = [int(value) / 255 for value in re.findall(r"\d+", colour)[:3]]
    linear = [value / 12.92 if value <= 0.04045 else ((value + 0.055) / 1.055) ** 2.4 for value in channels]
    return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_kinds_differ_in_colour_and_their_text_is_legible(page, scheme):
    prefer_scheme(page.driver, scheme)
    script = """const probe = document.getElementById("outline");
                probe.className = arguments[0];
                return getComputedStyle(probe).color"""
    kinds = ["python", "native", "kernel", "runtime", "waiting", "failure", "group"]
    colours = {name: page.driver.execute_script(script, name) for kind in kinds for name in (kind, f"on-{kind}")}
    assert len({colours[kind] for kind in kinds}) == len(kinds)
    for kind in kinds:
        darker, lighter = sorted([luminance(colours[kind]), luminance(colours[f"on-{kind}"])])
        assert (lighter + 0.05) / (darker + 0.05) >= 4.5, kind
    background = page.find(":root").value_of_css_property("background-color")
    assert (luminance(background) > 0.5) == (scheme == "light")


def test_the_legend_names_the_kinds_that_are_drawn(page):
    for kind in "Python", "Waiting":
        assert kind in page.text("#legend")
        assert page.frames(f"path.{kind.lower()}")


def test_the_still_picture_is_to_scale(mixed):
    picture = ElementTree.parse(mixed.svg).find("*[@id='picture']")
    titled = {rect[0].text.split(" (job.py")[0]: rect for rect in picture.findall("{*}rect[{*}title]")}
    full = int(titled[f"all: {mixed.total:,} samples, 100.00%"].get("width"))
    assert int(titled["heavy"].get("width")) == pytest.approx(full * mixed.weight("^heavy ") / mixed.total, abs=3)
    assert set(HOSTILE) <= set(titled)


def test_an_img_shows_the_still_picture(driver, mixed, tmp_path):
    (tmp_path / "out.svg").write_bytes(mixed.svg.read_bytes())
    (tmp_path / "page.html").write_text('<img src="out.svg">')
    driver.get((tmp_path / "page.html").as_uri())
    image = driver.find_element("css selector", "img")
    assert image.get_property("naturalWidth") == 1200
    script = """const [png, done] = arguments, shot = new Image();
                shot.src = `data:image/png;base64,${png}`;
                shot.decode().then(() => {
                  const context = new OffscreenCanvas(shot.width, shot.height).getContext("2d");
                  context.drawImage(shot, 0, 0);
                  const pixels = context.getImageData(0, 0, shot.width, shot.height).data;
                  done(pixels.filter((red, at) => at % 4 === 0 && red > pixels[at + 2] + 100).length);
                })"""
    amber_pixels = driver.execute_async_script(script, image.screenshot_as_base64)
    assert amber_pixels > 1200 * 20


def imported(driver, folder, stacks):
    result = run("report", "-", "-o", folder / "out.svg", input=stacks)
    assert result.returncode == 0, result.stderr
    return Page(driver, folder / "out.svg")


def test_narrow_frames_appear_on_zooming(driver, tmp_path):
    driver.set_window_size(600, 900)
    page = imported(driver, tmp_path, "".join(f"main;call_named;tiny{index};spin 1\n" for index in range(1500)))
    page.type("/", "tiny")
    assert page.matched() == (100, 1500)
    assert page.frames("path.narrow.match")
    assert not page.frames("#texts > .match")
    for _ in range(2):
        caller = page.box("call_named")
        page.point({**caller, "y": page.frames("path.match")[0][1]["y"]}, click=True)
    assert page.frames("#texts > .match")


def test_a_deep_stack_is_drawn_a_window_at_a_time(driver, tmp_path):
    page = imported(driver, tmp_path, "descend (job.py:1);" * 10000 + "spin (job.py:2) 500\n")
    assert page.find("#rows").size["height"] > 10000 * page.box("all")["height"]
    assert "spin" not in page.names()
    page.type("/", "^spin ", Keys.ENTER)
    wait_until(lambda: "spin" in page.names())
    assert 0 < page.box("spin")["y"] < driver.execute_script("return innerHeight")
    assert len(page.frames()) < 500
