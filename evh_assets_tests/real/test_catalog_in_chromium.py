import pytest
from playwright.sync_api import expect

from evh_assets_tests.support.browser import chromium
from evh_assets_tests.support.project import EVH
from evh_assets_tests.support.real_servers import free_port, running
from evh_assets_tests.support.reviewed import HOSTILE, fill

pytestmark = pytest.mark.real
FILTERS = {
    "Kind": {"llm": ["big", "small"], "ml": [], "baseline": ["adder"]},
    "Where": {"hosted": ["big", "claude"], "self-hosted": ["small"]},
    "Weights": {"open": ["small"], "proprietary": ["big"]},
    "Status": {"vetted": [], "onboarded": ["big"], "check": ["small"], "none": ["adder", "claude"]},
    "Builds": {"differ": ["small"]},
}


def first_cells(page):
    return page.locator("tbody tr:visible td:first-child").all_inner_texts()


def test_every_filter_works_from_a_folder(workspace, server, gateway):
    fill(workspace, server, gateway)
    workspace.evh("catalog")
    with chromium() as page:
        page.goto((workspace.root / "site/index.html").as_uri())
        page.get_by_role("link", name="4 models").click()
        for label, choices in FILTERS.items():
            for choice, models in choices.items():
                page.get_by_label(label).select_option(choice)
                assert first_cells(page) == models, (label, choice)
            page.get_by_label(label).select_option("")

        page.get_by_role("link", name="Arms").click()
        page.get_by_label("Run").select_option("stale")
        assert first_cells(page) == ["sums_desktop"]
        page.get_by_label("Run").select_option("")
        page.get_by_label("Search").fill("laptop")
        assert first_cells(page) == ["sums_small"]

        page.get_by_role("link", name="0.9000").click()
        expect(page.get_by_role("status")).to_have_text("1 to 50 of 120")
        page.get_by_role("button", name="Next").click()
        assert first_cells(page)[0] == "q50"
        page.get_by_role("button", name="Previous").click()
        for choice, shown in {
            "right": "of 108",
            "cut off": "None",
            "empty": "None",
            "wrong": "of 12",
        }.items():
            page.get_by_label("Show").select_option(choice)
            expect(page.get_by_role("status")).to_contain_text(shown)
        page.get_by_label("Search").fill("is 117")
        assert first_cells(page) == ["q117"]
        expect(page.locator("tbody")).to_contain_text(HOSTILE)

        page.get_by_role("link", name="the run before").click()
        for choice, shown in {"better": "None match", "worse": "1 to 12 of 12"}.items():
            page.get_by_label("Show").select_option(choice)
            expect(page.get_by_role("status")).to_have_text(shown)


def test_every_link_opens_when_served_with_no_error_and_fits_a_phone(
    workspace, server, gateway, tmp_path
):
    fill(workspace, server, gateway)
    port, errors = free_port(), []
    home = f"http://127.0.0.1:{port}/index.html"
    serving = running([*EVH, "catalog", "--serve", "--port", port], tmp_path / "log", home)
    with serving, chromium(viewport={"width": 375, "height": 700}) as page:
        page.on("pageerror", lambda error: errors.append(error))
        page.on("response", lambda response: response.status < 400 or errors.append(response.url))
        links = [home]
        for link in links:
            page.goto(link)
            assert page.evaluate("!window.hacked && document.documentElement.scrollWidth <= 375"), (
                link
            )
            found = page.evaluate(
                "[...document.querySelectorAll('a')]"
                ".map(a => new URL(a.getAttribute('href'), location).href)"
            )
            links += set(found) - set(links)

    assert errors == []
    assert len(links) == len(list((workspace.root / "site").rglob("*.html")))
