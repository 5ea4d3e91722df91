"""axe-core on a Playwright page."""

from axe_playwright_python.sync_playwright import Axe


def assert_accessible(page):
    """Fail on anything that axe-core rates serious or critical."""
    found = [
        f"{violation['id']}: {node['html'][:200]}\n{node['failureSummary']}"
        for violation in Axe().run(page).response["violations"]
        if violation["impact"] in ("serious", "critical")
        for node in violation["nodes"]
    ]
    assert not found, "\n".join([page.url, *found])
