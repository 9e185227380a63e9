"""The report's page, in headless Chromium."""

import os
import re
import shutil
from xml.etree import ElementTree

import pytest
from profiles import HOSTILE, make_hostile_profile, make_profile, make_timed_profile, save_profiles

pytestmark = pytest.mark.browser

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
SVG = "{http://www.w3.org/2000/svg}"


def find_program(*names):
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, f"{names[0]} is not on PATH"
    return path


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    from selenium import webdriver  # only where the browser tests run

    options = webdriver.ChromeOptions()
    options.binary_location = find_program("chromium", "chromium-browser")
    as_root = ["--no-sandbox"] if os.geteuid() == 0 else []
    for flag in [*FLAGS, *as_root, f"--user-data-dir={tmp_path_factory.mktemp('chromium')}"]:
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    service = webdriver.chrome.service.Service(find_program("chromedriver"))
    with webdriver.Chrome(service=service, options=options) as driver:
        yield driver


class Page:
    def __init__(self, browser, keyfold):
        self.browser, self.keyfold, self.directory = browser, keyfold, keyfold.directory

    def open(self, *profiles, files=(), width=1200):
        self.keyfold(
            "report", *files, *save_profiles(self.directory, *profiles), "--output", "report.html"
        )
        view = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": False}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", view)
        downloads = {"behavior": "allow", "downloadPath": str(self.directory)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        self.browser.get((self.directory / "report.html").as_uri())

    def find_all(self, selector):
        return self.browser.find_elements("css selector", selector)

    def get_texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map((e) => e.textContent)"
        return self.browser.execute_script(script, selector)

    def get_numbers(self, selector, attribute):
        return [float(element.get_dom_attribute(attribute)) for element in self.find_all(selector)]

    def select_option(self, label, index):
        self.find_all(f"select[aria-label={label}] option")[index].click()

    def save_plot(self, plot):
        from selenium.webdriver.support.wait import WebDriverWait

        path = self.directory / f"{plot}.svg"
        self.find_all(f"#{plot} button")[0].click()
        WebDriverWait(self.browser, 30, 0.05).until(lambda _: path.exists() and path.stat().st_size)
        return ElementTree.parse(path).getroot()

    def assert_page_valid(self):
        assert self.browser.get_log("browser") == []
        assert not re.search(
            "NaN|undefined|Infinity", self.find_all("main")[0].get_property("innerHTML")
        )
        assert self.browser.execute_script(
            "return document.documentElement.scrollWidth <= innerWidth"
            " && performance.getEntriesByType('resource').length === 0"
        )


@pytest.fixture
def page(browser, keyfold):
    page = Page(browser, keyfold)
    yield page
    page.assert_page_valid()


def test_renders_a_real_profile(page, keyfold):
    keyfold.run_line("--profile p.json range 9999 then sort-by id:desc then write o.h5", ranks=2)
    page.open(files=["p.json"])
    assert page.get_texts("h1")[0].startswith("This run was limited by")
    assert page.get_texts("h2") == ["Plan", "Timeline", "Balance"]
    assert "write o.h5" in " ".join(page.get_texts("#plan td.name"))
    assert {"rank 0", "rank 1"} < set(page.get_texts("#timeline text"))


def test_bar_lengths_are_proportional_to_metrics(page):
    first = {"reading": 1, "computing": [3, 1], "waiting": [0, 2], "rows_in": [10, 40]}
    page.open(make_profile(2, first, {"writing": 4, "rows_in": 30}))
    widths = page.get_numbers("#timeline rect[height='29']", "width")
    seconds = [width / widths[0] * 8 for width in widths]
    assert seconds == pytest.approx([8, 1, 3, 4, 8, 1, 1, 2, 4], abs=0.01)

    def get_length_ratio():
        heights = page.get_numbers("#balance rect", "height")
        return pytest.approx(heights[1] / heights[0], abs=0.01)

    assert get_length_ratio() == 6 / 8
    page.select_option("measure", 1)
    assert get_length_ratio() == 70 / 40
    page.select_option("stage", 1)
    assert get_length_ratio() == 4


def test_tooltip_shows_the_metric(page):
    from selenium.webdriver import ActionChains

    page.open(make_profile(1, {"name": "read a", "reading": 1.5}))
    ActionChains(page.browser).move_to_element(page.find_all("#timeline rect")[1]).perform()
    assert page.find_all("#tip")[0].text == "stage 1: read a\nrank 0, reading: 1.5 s"


@pytest.mark.parametrize("is_weak", [False, True])
def test_linear_scaling_matches_the_ideal_line(page, is_weak):
    sizes = [2, 4, 8]
    page.open(
        *[
            make_timed_profile(n, 8, rows=n * 100) if is_weak else make_timed_profile(n, 8 / n)
            for n in sizes
        ]
    )
    assert page.get_texts("h1")[0].startswith("Weak" if is_weak else "Strong")
    for plot in ["time", "scaled-speed-up" if is_weak else "speed-up", "efficiency"]:
        ideal = f"#{plot} line[stroke-dasharray]"
        start, end = page.get_numbers(ideal, "y1")[0], page.get_numbers(ideal, "y2")[0]
        heights = page.get_numbers(f"#{plot} circle", "cy")[:3]
        assert heights == pytest.approx([start, (start + end) / 2, end], abs=0.02)
        assert (start == end) == (plot == "efficiency" or (is_weak and plot == "time"))


def test_study_flags_oversubscription_and_opens_each_run(page):
    page.open(
        make_timed_profile(1, 8),
        make_timed_profile(2, 5),
        make_timed_profile(4, 6, cores=2),
        make_timed_profile(8, 1, status="failed"),
    )
    fills = [dot.get_dom_attribute("fill") for dot in page.find_all("#time circle")]
    assert fills[0] == fills[1] != fills[2]
    assert {"4*", "* more ranks than cores"} < set(page.get_texts("#time text"))
    page.select_option("run", 3)
    assert page.get_texts("#run h1") == ["This run failed after 1.00 s."]
    assert "rank 7" in page.get_texts("#timeline text")


def test_selectors_match_the_content_after_back(page):
    page.open(make_timed_profile(1, 8), make_timed_profile(2, 5))
    page.select_option("run", 1)
    page.select_option("measure", 1)
    page.browser.get("about:blank")
    page.browser.back()
    run, measure = (
        page.get_texts(f"[aria-label={name}] :checked")[0] for name in ["run", "measure"]
    )
    assert page.get_texts("#run .brand")[0] in run
    assert measure in page.get_texts("#balance text")


def test_error_keeps_its_lines(page):
    page.open(make_timed_profile(1, 1, status="failed", error="bad\n  x +\n     ^"))
    assert (
        page.find_all("header p")[1].get_property("innerText") == "Its message: bad\n  x +\n     ^"
    )


def test_balance_names_the_slowest_rank(page):
    page.open(make_profile(200, {"computing": [1] * 133 + [201] + [1] * 66}, cores=200))
    assert "highest: rank 133, 101× the mean" in page.get_texts("#balance text")


def test_axes_keep_their_last_labels(page):
    page.open(*[make_timed_profile(n, 1, cores=1024) for n in (1024, 1000, 1)], width=380)
    assert {"1", "1024"} < set(page.get_texts("#time text"))
    assert "1008–1023" in page.get_texts("#balance text")
    assert "rank 1008–1023" in page.get_texts("#timeline text")


def test_every_plot_saves_as_svg(page):
    page.open(make_timed_profile(1, 8), make_timed_profile(2, 5), make_timed_profile(2, 6))
    labels = {"time": "ideal", "speed-up": "ideal", "efficiency": "100%", "timeline": "rank 0"}
    labels |= {"where-the-time-goes": "exchanging", "balance": "working time"}
    assert len(page.find_all("button")) == len(labels)
    for plot, label in labels.items():
        svg = page.save_plot(plot)
        assert svg.tag == f"{SVG}svg"
        assert label in [text.text for text in svg.iter(f"{SVG}text")]


def test_names_are_not_parsed_as_html(page):
    page.open(
        make_hostile_profile(2), make_hostile_profile(1) | {"status": "failed", "error": HOSTILE}
    )
    assert page.get_texts("#run pre") == page.get_texts("#plan td.name") == [HOSTILE]
    assert page.find_all("img") == []
    assert len(page.find_all("script")) == 2
    texts = [text.text for text in page.save_plot("timeline").iter(f"{SVG}text")]
    assert any(text.startswith("1: </script><img src=x") for text in texts)
    page.select_option("run", 1)
    assert f"Its message: {HOSTILE}" in page.get_texts("#run header p")


@pytest.mark.parametrize("width", [380, 1200])
@pytest.mark.parametrize(
    ("profiles", "plots"),
    [
        ([make_profile(1, seconds=1)], 0),
        ([make_profile(1, {}, seconds=1)], 2),
        ([make_profile(1000, *[{"computing": 1, "waiting": 0.5}] * 20, cores=1000)], 2),
        ([make_timed_profile(2, 1), make_timed_profile(2, 2)], 3),
        ([make_timed_profile(1, 1, status="failed")] * 2, 2),
        ([make_timed_profile(1, 1e5), make_timed_profile(1000, 1e-3)], 6),
    ],
    ids=["no stages", "all zeros", "large", "repeats", "all failed", "wide range"],
)
def test_renders_edge_case_profiles(page, profiles, plots, width):
    page.open(*profiles, width=width)
    assert len(page.find_all(".plot svg")) == plots
