"""Headless browsers for local files. Neither uses the network."""

from __future__ import annotations

import os
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service as ChromeService
from selenium.webdriver.firefox.service import Service as FirefoxService
from selenium.webdriver.remote.webdriver import WebDriver

TOOLS = Path(os.environ.get("BTKIT_TOOLS", Path.home() / ".cache" / "btkit-test-tools"))
FIREFOX_OFFLINE = {
    "network.dns.disabled": True,
    "network.trr.mode": 5,
    "network.proxy.type": 0,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "app.normandy.enabled": False,
    "browser.region.update.enabled": False,
    "browser.safebrowsing.malware.enabled": False,
    "browser.safebrowsing.phishing.enabled": False,
    "datareporting.healthreport.uploadEnabled": False,
    "datareporting.policy.dataSubmissionEnabled": False,
    "dom.push.connection.enabled": False,
    "extensions.update.enabled": False,
    "media.gmp-manager.updateEnabled": False,
}


def open_chromium() -> WebDriver:
    options = webdriver.ChromeOptions()
    for flag in ("--headless", "--disable-dev-shm-usage", "--disable-background-networking",
                 "--host-resolver-rules=MAP * ~NOTFOUND"):
        options.add_argument(flag)
    if os.geteuid() == 0:  # Chromium has no sandbox for root
        options.add_argument("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(service=ChromeService("/usr/bin/chromedriver"), options=options)


def open_firefox() -> WebDriver:
    options = webdriver.FirefoxOptions()
    options.binary_location = "/usr/bin/firefox-esr"
    options.add_argument("-headless")
    for name, value in FIREFOX_OFFLINE.items():
        options.set_preference(name, value)
    # It writes to the home folder, even with a profile elsewhere.
    service = FirefoxService(str(TOOLS / "geckodriver/bin/geckodriver"), env={**os.environ, "HOME": os.getcwd()})
    return webdriver.Firefox(service=service, options=options)


def open_browser(name: str) -> WebDriver:
    browser = {"chromium": open_chromium, "firefox": open_firefox}[name]()
    browser.set_window_size(1600, 800)
    return browser
