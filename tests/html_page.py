"""The HTML report in a browser, as a reader sees and handles it."""

import pytest

webdriver = pytest.importorskip("selenium.webdriver", reason="Selenium is not installed")
Keys = webdriver.Keys

# Frames of one colour are one element, so their places come from the page's own layout.
BOXES = """
const origin = document.getElementById("rows").getBoundingClientRect();
const { flame } = await report;
return flame.rows.flat().map(({ node, left, right, depth }) => ({
    name: node ? flame.label(node).name : null, depth,
    x: origin.left + left, y: origin.top + depth * ROW_HEIGHT, width: right - left,
    height: node ? ROW_HEIGHT : RUN_HEIGHT,
}));
"""

# The exact amounts are in the titles of the cells.
TABLE = """
const columns = (row) => [...row.cells].flatMap((cell) => Array(cell.colSpan).fill(cell));
const [head, ...rows] = [...document.querySelectorAll(arguments[0] + " tr:not(.gap)")].map(columns);
const read = (cell) => {
    const amount = cell.querySelector(".amount");
    return amount ? Number(amount.title.replace(/\\D/g, "")) : (cell.querySelector(".name") ?? cell).textContent;
};
return rows.map((cells) => Object.fromEntries(cells.map((cell, index) => [head[index].textContent, read(cell)])));
"""

FILL = """
const origin = document.getElementById("shapes").getBoundingClientRect();
const point = new DOMPoint(arguments[0] - origin.left, arguments[1] - origin.top);
const path = [...document.querySelectorAll("#shapes path:not(.selected)")].findLast((p) => p.isPointInFill(point));
return getComputedStyle(path).fill.match(/\\d+/g).map(Number);
"""


class Page:
    def __init__(self, driver, path):
        self.driver = driver
        driver.get(path.as_uri())
        self.run("await report")

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def find(self, selector):
        return self.driver.find_element("css selector", selector)

    def texts(self, selector):
        """Of the elements that are on show."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter((element) => element.checkVisibility()).map((element) => element.textContent)"""
        return self.run(script, selector)

    def text(self, selector):
        return "".join(self.texts(selector))

    def bounds(self, selector):
        return self.run("return document.querySelector(arguments[0]).getBoundingClientRect()", selector)

    def labelled(self, selector, text):
        script = "return [...document.querySelectorAll(arguments[0])].find(e => e.textContent.startsWith(arguments[1]))"
        return self.run(script, selector, text)

    def press(self, selector, text):
        self.labelled(selector, text).click()

    def weigh(self, title):
        self.press("#weights button", title)
        return self.total()

    def total(self):
        return int("".join(filter(str.isdigit, self.find("#total").get_attribute("title"))))

    def table(self, selector="#table"):
        return self.run(TABLE, selector)

    def functions(self):
        return {row["Function"]: row for row in self.table()}

    def relatives(self, heading):
        script = """return [...arguments[0].parentNode.querySelectorAll("button")].map((row) =>
            [row.querySelector(".name").textContent, Number(row.querySelector(".amount").title.replace(/\\D/g, ""))])"""
        return dict(self.run(script, self.labelled("#related h3", heading)))

    def boxes(self):
        return self.run(BOXES)

    def box(self, name, depth=None):
        """The widest of that name."""
        boxes = [box for box in self.boxes() if box["name"] == name and depth in (None, box["depth"])]
        return max(boxes, key=lambda box: box["width"])

    def colour(self, name):
        """The red, green and blue of a frame, above its text."""
        box = self.box(name)
        return self.run(FILL, box["x"] + box["width"] / 2, box["y"] + 3)

    def actions(self):
        return webdriver.ActionChains(self.driver, duration=0)

    def point(self, box, across=0.5, actions=None):
        """Returns the actions, to add to or to perform."""
        actions = actions or self.actions()
        x, y = box["x"] + box["width"] * across, box["y"] + box["height"] / 2
        actions.w3c_actions.pointer_action.move_to_location(int(x), int(y))
        return actions

    def drag(self, start, end):
        """Across the timeline, between two fractions of it."""
        plot = self.bounds("#lane-plot")
        self.point(plot, end, self.point(plot, start).click_and_hold()).release().perform()

    def type(self, *keys):
        self.actions().send_keys(*keys).perform()


def resize(driver, width):
    metrics = {"width": width, "height": 1500, "deviceScaleFactor": 1, "mobile": False}
    driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
