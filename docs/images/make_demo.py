"""Draws demo.png from a running `brain local --demo`: python docs/images/make_demo.py [ADDRESS]"""

import base64
import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

ADDRESS = sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8788"
WIDTH = 1060
HEIGHT = 1280
GAP = 24
STYLE = f"""
    body {{ display: flex; gap: {GAP}px; margin: 0; padding: {GAP}px; background: #e4e4de }}
    img {{ border-radius: 12px }}
"""

with sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
    page = browser.new_page(base_url=ADDRESS, viewport={"width": WIDTH, "height": HEIGHT})
    page.goto("/repository?name=ferry-api")
    pictures = [page.screenshot()]
    page.goto("/search?q=QueuePool")
    page.goto(page.get_by_role("link", name="Ticket webhooks").first.get_attribute("href").partition("?")[0])
    pictures.append(page.screenshot())

    encoded = [base64.b64encode(picture).decode() for picture in pictures]
    images = "".join(f'<img src="data:image/png;base64,{picture}">' for picture in encoded)
    both = browser.new_page(viewport={"width": 2 * WIDTH + 3 * GAP, "height": HEIGHT + 2 * GAP})
    both.set_content(f"<style>{STYLE}</style>{images}")
    both.screenshot(path=Path(__file__).with_name("demo.png"))
