"""Uses the pages of browsers_test.c, in the working folder. Usage: user.py chromium|firefox"""
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from browser import Browser, Chromium, Firefox, wait_for

HOSTILE = '</script><script>injected=1</script><!--"&\\'
SLOW = "a" * 60 + "Z"
WHOLE = [
    "inner (inlined) 15 | relay 5",
    "work 30 | relay 20 | inner 30",
    f"{HOSTILE} 50 | main 30 | main 20",
    "program 80 | other 20",
    "all 100",
]

# The labelled boxes from the top down, each with its percentage of the width.
ROWS = """
const whole = document.getElementById("boxes").getBoundingClientRect();
const rows = new Map();
const boxes = [...document.querySelectorAll("#boxes div")].filter(box => box.textContent);
for (const [{y, width}, box] of boxes.map(box => [box.getBoundingClientRect(), box])
        .sort(([a], [b]) => a.y - b.y || a.x - b.x)) {
    const mark = box.classList.contains("match") ? " match" : "";
    const text = `${box.textContent} ${Math.round(100 * width / whole.width)}${mark}`;
    rows.set(y, [...rows.get(y) ?? [], text]);
}
return [...rows.values()].map(row => row.join(" | "));
"""
FIND = """
const [selector, text] = arguments;
const found = [...document.querySelectorAll(selector)].find(it => it.textContent.startsWith(text));
"""
CONTROLS = """
return [...document.querySelectorAll("select, input, [aria-sort], #reset")].map(
    it => [it.value, it.checked, it.ariaSort, it.ariaDisabled, it.textContent]);
"""


class User:
    def __init__(self, browser: Browser) -> None:
        self.browser = browser
        self.press = browser.press

    def open(self, page: str, address: str = "") -> None:
        self.browser.open(Path(page).resolve().as_uri() + address)
        self.browser.run("""window.faults = [];
            for (const kind of ["error", "securitypolicyviolation"])
                addEventListener(kind, event => faults.push(event.message ?? event.blockedURI));""")

    def of(self, selector: str, text: str, expression: str) -> Any:
        return self.browser.run(f"{FIND} return {expression};", selector, text)

    def texts(self, selector: str) -> Any:
        return self.browser.run("""return [...document.querySelectorAll(arguments[0])].map(it =>
            it.cells ? [...it.cells].map(cell => cell.textContent).join(" | ") : it.textContent)""",
                                selector)

    def rows(self) -> Any:
        return self.browser.run(ROWS)

    def place(self, selector: str, text: str = "") -> Any:
        return self.of(selector, text, "found.getBoundingClientRect().toJSON()")

    def is_in_sight(self, selector: str, text: str = "") -> bool:
        return bool(self.of(selector, text, """[0.02, 0.98].every(share => {
            const {x, y, width, height} = found.getBoundingClientRect();
            return found.contains(document.elementFromPoint(x + share * width, y + height / 2));
        })"""))

    def click(self, selector: str, text: str = "", clicks: bool = True) -> None:
        self.of(selector, text, "found.scrollIntoView({block: 'nearest'})")
        place = self.place(selector, text)
        x, y = place["x"] + place["width"] / 2, place["y"] + place["height"] / 2
        self.browser.point(x, y, clicks)

    def tab_to(self, selector: str, key: str = "Tab") -> None:
        for _ in range(30):
            if self.browser.run("return document.activeElement.matches(arguments[0])", selector):
                return
            self.press(key)
        raise AssertionError(f"{key} does not reach {selector}")

    def choose(self, selector: str, key: str) -> None:
        self.tab_to(selector, "Shift+Tab")
        self.press(key)

    def search(self, query: str) -> None:
        self.press("Control+a" if self.texts("#search:focus") else "/")
        self.browser.type(query)

    def sees(self, selector: str, *texts: str) -> None:
        expect(lambda: self.texts(selector), list(texts))

    def everything(self) -> Any:
        return [self.rows(), self.browser.run(CONTROLS), self.texts("#rows tr, #total, #matches"),
                self.texts("#function:not([hidden]), #rows [aria-current]")]


def expect(get: Callable[[], Any], wanted: Any) -> None:
    wait_for(get, lambda value: value == wanted)


def test_the_pointer_zooms_and_inverts_and_names_stay_text(user: User) -> None:
    user.open("two.html")
    user.sees("h1, #total", "other, program", "200,000 instructions")
    user.sees("#notes", "A cycle of calls that repeats at once is shown once.")
    user.sees("#omissions li", f"This shows only what was selected with --comm {HOSTILE}.")
    expect(user.rows, WHOLE)
    user.click("#boxes div", "work", clicks=False)
    user.sees("#box-name, #box-figures", "work in program", "60,000 (30.00%); own 30,000 (15.00%)")
    user.click("#boxes div", "work")
    expect(user.rows,
           ["inner (inlined) 50", "work 100", f"{HOSTILE} 100", "program 100", "all 100"])
    user.sees("#rows [aria-current] .name", "work program")
    user.click("#reset")
    expect(user.rows, WHOLE)
    user.click("#inverted")
    expect(lambda: user.rows()[:2], ["all 100", "inner 45 | relay 20 | main 19 | work 15"])
    user.click("#boxes div", "inner")
    expect(user.rows, ["all 100", "inner 100", "main 67 | work 33", f"program 67 | {HOSTILE} 33",
                       "program 33"])
    assert user.browser.run("""return !("injected" in window) && !document.querySelector("b") &&
        !performance.getEntriesByType("resource").length""")


def test_the_table_sorts_and_leads_to_boxes_and_lines(user: User) -> None:
    user.open("two.html")
    user.sees("#rows tr",
              "90K 45.00% | 90K 45.00% | inner program",
              "40K 20.00% | 40K 20.00% | relay program",
              "38K 19.00% | 40K 20.00% | main other",
              "30K 15.00% | 60K 30.00% | work program",
              f"2K 1.00% | 2K 1.00% | {SLOW} other",
              "5 <0.01% | 60K 30.00% | main program",
              f"0 0.00% | 100K 50.00% | {HOSTILE} library")
    for column, first in [("Inclusive", f"{HOSTILE} library"), ("Inclusive", f"{SLOW} other"),
                          ("Function", f"{HOSTILE} library"), ("Function", "work program")]:
        user.click("th button", column)
        user.sees("#rows tr:first-child .name", first)
    user.click("#rows .name", "work")
    user.sees("#lines tr", "20,000 | 66.67% | program.c:9", "10,000 | 33.33% | program.c:7")
    assert user.texts("#source")[0].endswith("program.c:5, in program")
    user.click("#rows .name", "inner")
    user.sees("#boxes .selected", "inner", "inner (inlined)")
    user.sees("#lines tr", "90,000 | 100.00% | program.c:3")
    user.click("#rows .name", "relay")
    user.sees("#own, #inclusive", "39,995 (20.00%)", "40,000 (20.00%)")

    user.open("deep.html", "#select=f0")
    expect(lambda: len(user.texts("#rows tr")), 101)
    assert user.is_in_sight("#rows [aria-current] .name", "f0 ")
    user.click("#more")
    expect(lambda: len(user.texts("#rows tr")), 150)


def test_threads_and_weights_can_be_chosen(user: User) -> None:
    user.open("two.html")
    user.sees("#scope option", "All threads", "program", "other", "program, pid 1", "other, pid 3",
              "program, tid 1", "<b>worker, tid 2", "other, tid 3")
    user.sees("#weight option", "instructions", "taken branches")
    user.tab_to("#scope")
    user.browser.type("<")
    expect(user.rows, ["inner 100", "main 100", "program 100", "all 100"])
    user.sees("#rows tr", "60K 100.00% | 60K 100.00% | inner program",
              "0 0.00% | 60K 100.00% | main program")
    user.press("Home", "Tab", "Down")
    user.sees("#total", "700 taken branches")
    expect(user.rows, ["relay 100", f"{HOSTILE} 100", "program 100", "all 100"])
    user.open("two.html", "#scope=process+3+other&search=work")
    user.sees("#total, #matches", "40,000 instructions",
              "1 function matches, with no instructions here")


def test_search_counts_and_steps(user: User) -> None:
    user.open("two.html")
    user.click("#boxes div", "work", clicks=False)  # a resting pointer must not hide the match
    for query, summary in [
        ("absent", "No such function"),
        ("  WORK ", "1 match in 1 function: 30.00%"),
        ("/WORK/", "No such function"),
        (" /^(INNER|Relay)$/gi ", "4 matches in 2 functions: 65.00%"),
        ("/(/", "Not a valid pattern"),
        ("</SCR", "1 match in 1 function: 50.00%"),
        (r"/^(a+)+\1$/", "This pattern takes too long"),
        ("/^main/", "3 matches in 2 functions: 50.00%"),
    ]:
        user.search(query)
        user.sees("#matches", summary)
    user.sees("#rows .name", "main other", "main program")
    user.press("Enter", "Enter", "Enter")
    user.sees("#matches", "3 of 3 matches in 2 functions: 50.00%")
    user.sees("#box-name, #box-figures", "main in program", "5 (<0.01%); own 5 (<0.01%)")
    expect(lambda: user.rows()[:2], ["main 100 match", "relay 100"])
    user.press("Enter")
    user.sees("#box-figures", "60,000 (30.00%)")
    user.press("Shift+Enter", "Shift+Enter")
    user.sees("#box-name", "main in other")

    user.open("two.html", "#inverted&search=script")  # which never ran itself
    user.click("#next")
    user.sees("#cursor.match", HOSTILE)


def test_the_address_holds_the_view(user: User) -> None:
    user.open("two.html")
    views = [user.everything()]
    steps: list[Callable[[], None]] = [
        lambda: user.click("#boxes div", "</script>"),
        lambda: user.search("relay"),
        lambda: user.press("Enter"),
        lambda: user.click("#inverted"),
        lambda: user.click("th button", "Inclusive"),
        lambda: user.choose("#weight", "Down"),
        lambda: user.choose("#scope", "End"),
    ]
    for step in steps:
        step()
        views.append(wait_for(user.everything, lambda view: view not in views))
    link = user.browser.run("return location.hash")
    user.browser.send("Refresh")
    expect(user.everything, views[-1])
    for command, way in [("back", views[-2::-1]), ("forward", views[1:])]:
        for view in way:
            user.browser.run(f"history.{command}()")
            expect(user.everything, view)
    user.open("two.html", link)
    expect(user.everything, views[-1])
    user.open("two.html", "#zoom=%&scope=x&weight=x&sort=x&match=-3&select=x")
    expect(user.everything, views[0])


def test_the_keyboard_does_everything(user: User) -> None:
    user.open("two.html", "#select=work")
    # Where a new page's first Tab starts from is up to the browser.
    user.browser.run("document.body.tabIndex = -1; document.body.focus()")
    names = []
    while "Copy name" not in names:
        user.press("Tab")
        names.append(user.browser.label(user.browser.run("return document.activeElement")))
        assert user.of(":focus", "", "getComputedStyle(found).outlineStyle") == "solid", names
        assert len(names) < 30, names
    assert names[:12] == [
        "Process or thread", "Weight", "Inverted", "Table", "Search", "Previous match",
        "Next match", "Reset zoom", "Flame graph", "Own", "Inclusive", "Function"], names
    user.press("Enter", "/", "Control+v")
    expect(lambda: user.of("#search", "", "found.value"), "work")
    user.press("Escape")

    user.tab_to("#rows tr")
    user.press("Home", "Down", "Enter")
    user.sees("#name, #cursor, #rows :focus .name", "relay", "relay program", "relay")
    user.tab_to("#graph", "Shift+Tab")
    user.press("Up", "Right")
    user.sees("#box-figures", "5 (<0.01%); own 5 (<0.01%)")
    current = user.of("#graph", "", "found.ariaActiveDescendantElement")
    expect(lambda: user.browser.label(current), "main in program: 5 (<0.01%); own 5 (<0.01%)")
    assert user.of("#cursor", "", "getComputedStyle(found).outlineStyle") == "solid"
    user.press("Down", "Left", "Enter")
    expect(lambda: user.rows()[:2], ["inner (inlined) 50", "work 100"])
    user.press("Down", "Space", "c", "Escape")
    expect(user.rows, WHOLE)
    user.press("/", "Control+v")
    expect(lambda: user.of("#search", "", "found.value"), HOSTILE)


def test_a_resize_keeps_the_place_and_the_figures(user: User) -> None:
    for address in ["#search=f90&match=1", "#search=f90&match=1&inverted&zoom=f90"]:
        user.open("deep.html", address)
        user.of("#boxes div", "f40", "found.scrollIntoView({block: 'center'})")
        for width in [800, 1300]:
            user.browser.resize(width, 900)
            wait_for(lambda: user.is_in_sight("#boxes div", "f40"))
    user.browser.resize(800, 900)
    for page, name in [("two.html", SLOW), ("diff.html", "work")]:
        user.open(page, f"#search={name}&match=1&select={name}")
        for figures in ["#total", "#matches", "#box-figures", "#own", "#rows td:nth-last-child(2)"]:
            assert user.is_in_sight(figures), figures
        assert user.browser.run("return document.documentElement.scrollWidth <= innerWidth")
    user.browser.resize(1300, 900)


def color(user: User, selector: str, text: str, part: str = "backgroundColor") -> list[int]:
    shown = user.of(selector, text, f"getComputedStyle(found).{part}")
    return [int(level) for level in re.findall(r"\d+", shown)]


def test_the_colours_follow_dark_mode(user: User) -> None:
    user.open("two.html")
    for dark in [True, False]:
        user.browser.set_dark(dark)
        for selector in ["body", "#boxes .program"]:
            expect(lambda: sum(color(user, selector, "")) < 384, dark)
            expect(lambda: sum(color(user, selector, "", "color")) > 384, dark)


def test_a_comparison_shows_what_grew_shrank_and_vanished(user: User) -> None:
    user.open("diff.html")
    user.sees("h1, #total", "before → after", "instructions: 1,000 → 2,000, +1,000 (+100.00%)")
    expect(user.rows, ["work 85 | put(double) 10 | put(int) 5", "main 100", "all 100"])
    red, _, blue = color(user, "#boxes div", "work")
    assert red > blue
    red, _, blue = color(user, "#boxes div", "put(int)")
    assert red < blue
    user.sees("#rows tr",
              "300 | 1.7K | +1.4K | 300 | 1.7K | +1.4K | work after",
              "500 | 100 | −400 | 500 | 100 | −400 | put(int) after",
              "200 | 0 | −200 | 200 | 0 | −200 | dropped before",
              "0 | 200 | +200 | 0 | 200 | +200 | put(double) after",
              "0 | 0 | 0 | 1K | 2K | +1K | main after")
    user.click("#rows .name", "dropped")
    user.sees("#own", "200 → 0, −200 (gone)")
    expect(user.rows, ["put(int) 50 | work 30 | dropped 20", "main 100", "all 100"])
    user.sees("#widths :checked", "Old widths")
    user.search("double")
    user.press("Enter")
    user.sees("#cursor, #box-figures", "put(double)",
              "0 → 200, +200 (new); own 0 → 200, +200 (new)")


def main() -> None:
    with tempfile.TemporaryDirectory(dir=".", ignore_cleanup_errors=True) as folder:
        browser = (Firefox if sys.argv[1] == "firefox" else Chromium)(Path(folder).resolve())
        try:
            browser.start()
            browser.resize(1300, 900)
            for name, test in list(globals().items()):
                if name.startswith("test_"):
                    test(User(browser))
                    faults = browser.run("return window.faults")
                    assert faults == [], (name, faults)
        finally:
            browser.quit()


if __name__ == "__main__":
    main()
