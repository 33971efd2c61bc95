"""Draws demo.png from a running `brain local --demo`: python docs/images/make_demo.py [ADDRESS]"""

import base64
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

SIZE = {"width": 1060, "height": 1160}
STYLE = "body { display: flex; gap: 24px; margin: 0; padding: 24px; background: #e4e4de } img { border-radius: 12px }"

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(base_url=sys.argv[1] if sys.argv[1:] else "http://127.0.0.1:8788", viewport=SIZE)
    page.goto("/repository?name=ferry-api")
    pictures = [page.screenshot()]
    page.locator("#activity").get_by_role("link", name="Ticket webhooks").click()
    page.get_by_role("heading", name="Outline").wait_for()
    pictures.append(page.screenshot())
    images = "".join(
        f'<img src="data:image/png;base64,{base64.b64encode(one).decode()}">' for one in pictures
    )
    both = browser.new_page(viewport={"width": 2 * SIZE["width"] + 72, "height": SIZE["height"] + 48})
    both.set_content(f"<style>{STYLE}</style>{images}")
    both.screenshot(path=Path(__file__).with_name("demo.png"))
