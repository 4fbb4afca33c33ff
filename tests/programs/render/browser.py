"""browser.py chromium|firefox FOLDER: opens the flame graphs of render_profiles.bats, and uses them."""

import sys
from pathlib import Path

from browsers import open_browser
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import WebDriverWait

HOSTILE = "</title><script>window.ran=1</script>]]>&amp"


def drawn(expression="rect"):
    return dict(browser.execute_script(f"""
        return Array.from(document.querySelectorAll("#boxes rect"))
            .filter((rect) => rect.getBoundingClientRect().width > 0)
            .map((rect) => [rect.nextSibling.textContent, {expression}])"""))


def share(name):
    widths = drawn("rect.getBoundingClientRect().width")
    return round(widths.get(name, 0) / widths["all"], 2)


def element(identifier):
    return browser.find_element(By.ID, identifier)


def place_of(identifier):
    return browser.execute_script("return arguments[0].getBoundingClientRect().toJSON()", element(identifier))


def press(*keys):
    ActionChains(browser).send_keys(*keys).perform()


def status_of(query):
    press("/", query)
    status = element("status").text
    press(Keys.ESCAPE)
    browser.execute_script("document.activeElement.blur()")
    return status


def eventually(condition):
    WebDriverWait(browser, 60, 0.05).until(lambda _: condition())


def check_zoom():
    assert browser.title == "<b>&"
    assert drawn()["all"].rect["width"] > 1300, "the graph fills the window"
    assert (share("parse"), share("lex"), share("emit")) == (0.4, 0.1, 0.3)
    assert not any("peek" in name for name in drawn())

    ActionChains(browser).move_to_element(drawn()["parse"]).perform()
    assert element("tooltip").text.startswith("parse\n400 samples, 40.00%"), element("tooltip").text
    ActionChains(browser).move_to_element(drawn()[HOSTILE]).perform()
    assert element("tooltip").text.startswith(HOSTILE + "\n")

    drawn()["parse"].click()
    assert (share("parse"), share("main"), share("lex")) == (1, 1, 0.25)
    assert "emit" not in drawn()
    assert status_of("^lex") == "10.0% of all samples match, and 25.0% of the zoomed frame is drawn as a match"
    drawn()["lex"].click()
    assert share("Lexer::peek") == 0.06, "zooming names what was too narrow, from its class on"
    browser.refresh()
    assert share("lex") == 1, "a reload keeps the zoom"
    press(Keys.ESCAPE)
    eventually(lambda: share("lex") == 0.25)
    browser.back()
    eventually(lambda: share("parse") == 0.4)

    press(Keys.UP, Keys.UP, Keys.UP, Keys.LEFT, Keys.ENTER)
    assert share("emit") == 1, "from the root to main, to its widest call, and to the one before"
    element("reset").click()
    assert (share("parse"), share("emit")) == (0.4, 0.3)


def check_search():
    press("/", "^(parse|lex|emit)$")
    assert element("status").text == "70.0% of all samples match", "lex lies inside parse, and counts once"
    assert len(browser.find_elements(By.CSS_SELECTOR, ".match")) == 3
    assert drawn()["parse"].value_of_css_property("fill") != drawn()["main"].value_of_css_property("fill")
    for name in ("parse", "emit", "lex", "parse"):
        press(Keys.ENTER)
        assert element("tooltip").text.startswith(name + "\n")
    element("previous").click()
    assert browser.find_element(By.CSS_SELECTOR, ".cursor text").text == "lex"
    press(Keys.ESCAPE)
    assert not browser.find_elements(By.CSS_SELECTOR, ".match")

    assert status_of("take(int") == "30.0% of all samples match (not a valid expression, so taken as text)"
    assert status_of("lexer\\S*") == "0.6% of all samples match"
    assert status_of("LEXER") == "No match"
    assert "jit" in element("legend").text
    assert browser.execute_script("return window.ran") is None


def check_long_name():
    ActionChains(browser).move_to_element(browser.find_elements(By.CSS_SELECTOR, "#boxes rect")[-1]).perform()
    tooltip = browser.execute_script("return document.querySelector('#tooltip div').getBoundingClientRect().toJSON()")
    room = browser.execute_script("return Math.min(innerHeight, document.documentElement.getBoundingClientRect().bottom)")
    assert 0 <= tooltip["top"] < tooltip["bottom"] <= room + 1, "it is taller than the picture, and fits the window"
    assert element("tooltip").text.startswith("first<") and ">last\n1 sample" in element("tooltip").text


def check_large():
    assert browser.execute_script("return document.querySelectorAll('#boxes g').length") >= 20000
    assert status_of("^spread$") == "25.0% of all samples match", "none of its calls is wide enough to draw"
    assert status_of("^rare$") == "0.0005% of all samples match"
    element("heaviest").click()
    assert browser.find_element(By.CSS_SELECTOR, "#list button").text.split() == ["25.0%", "25.0%", "spread"]
    press(Keys.ESCAPE)

    browser.set_window_size(800, 600)
    eventually(lambda: browser.execute_script("""const root = document.documentElement
        return innerWidth <= 800 && Math.abs(root.viewBox.baseVal.width - root.getBoundingClientRect().width) < 1"""))
    assert place_of("controls")["right"] <= 800
    assert browser.execute_script("return scrollY") > 0, "it opens at its root"
    assert 0 <= place_of("title")["top"] < place_of("legend")["bottom"] < 110
    assert place_of("title")["right"] <= place_of("controls")["left"]
    assert place_of("controls")["bottom"] <= place_of("subtitle")["top"] + 1
    assert browser.execute_script("""return Array.from(document.querySelectorAll("#boxes text"))
        .filter((text) => text.textContent.includes("\u65e5"))
        .map((text) => text.getBoundingClientRect().right <= text.previousSibling.getBoundingClientRect().right)""") == [True]


with open_browser(sys.argv[1]) as browser:
    folder = Path(sys.argv[2]).resolve()
    browser.get((folder / "graph.svg").as_uri())
    check_zoom()
    check_search()
    browser.get((folder / "large.svg").as_uri())
    check_large()
    browser.get((folder / "long.svg").as_uri())
    check_long_name()
    if sys.argv[1] == "chromium":  # Firefox's driver has no log
        assert not browser.get_log("browser")
