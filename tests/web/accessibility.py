"""What axe finds wrong with a page."""

from axe_playwright_python.sync_playwright import Axe


def serious_violations(page):
    """Each one's rule, and the first element that breaks it."""
    found = Axe().run(page).response["violations"]
    serious = [violation for violation in found if violation["impact"] in ("serious", "critical")]
    return [(violation["id"], violation["nodes"][0]["html"]) for violation in serious]
