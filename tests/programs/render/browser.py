"""browser.py SVG: opens the flame graph of render_profiles.bats in Chromium, and uses it."""

import sys
from pathlib import Path

from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

HOSTILE = "</title><script>window.ran=1</script>]]>&amp"


def open_browser():
    options = webdriver.ChromeOptions()
    # Chromium has no sandbox for root, and this page needs no network.
    for flag in ("--headless", "--no-sandbox", "--disable-dev-shm-usage", "--window-size=1600,800",
                 "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)


def check(browser):
    def drawn(expression):
        return dict(browser.execute_script(f"""
            return Array.from(document.querySelectorAll("#boxes rect"))
                .filter((rect) => rect.getBoundingClientRect().width > 0)
                .map((rect) => [rect.nextSibling.textContent, {expression}])"""))

    def shown():
        return drawn("rect")

    def share(name):
        widths = drawn("rect.getBoundingClientRect().width")
        return round(widths[name] / widths["all"], 2)

    def text_of(identifier):
        return browser.find_element(By.ID, identifier).text

    def press(*keys):
        ActionChains(browser).send_keys(*keys).perform()

    assert shown()["all"].rect["width"] > 1300, "the graph fills the window"
    assert (share("parse"), share("lex"), share("emit")) == (0.4, 0.1, 0.3)
    assert not any("peek" in name for name in shown())

    ActionChains(browser).move_to_element(shown()["parse"]).perform()
    assert text_of("tooltip").startswith("parse\n400 samples, 40.00%"), text_of("tooltip")
    ActionChains(browser).move_to_element(shown()[HOSTILE]).perform()
    assert text_of("tooltip").startswith(HOSTILE + "\n")

    shown()["parse"].click()
    assert (share("parse"), share("main"), share("lex")) == (1, 1, 0.25)
    assert "emit" not in shown()
    shown()["lex"].click()
    assert share("Lexer::peek") == 0.06, "zooming names what was too narrow, from its class on"
    browser.find_element(By.ID, "reset").click()
    assert (share("parse"), share("emit")) == (0.4, 0.3)

    press("/", "^(parse|lex|emit)$")
    assert text_of("matched") == "70.0% matched", "lex lies inside parse, and counts once"
    assert len(browser.find_elements(By.CSS_SELECTOR, ".match")) == 3
    assert shown()["parse"].value_of_css_property("fill") != shown()["main"].value_of_css_property("fill")
    press(Keys.ESCAPE, "take(int")
    assert text_of("matched") == "30.0% matched", "a broken pattern is plain text"
    press(Keys.ESCAPE)
    assert not browser.find_elements(By.CSS_SELECTOR, ".match")

    assert "jit" in text_of("legend")
    assert browser.execute_script("return window.ran") is None
    assert not browser.get_log("browser")


if __name__ == "__main__":
    with open_browser() as chromium:
        chromium.get(Path(sys.argv[1]).resolve().as_uri())
        check(chromium)
