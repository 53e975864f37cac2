import pytest
from django.template.loader import render_to_string
from django.urls import reverse


def addresses(run):
    project = ["project", "index", "members", "audit", "project_settings"]
    return [
        "/",
        "/projects/new/",
        "/password/",
        "/no-such-page/",
        *(reverse(f"linkage:{name}", args=[run.project_id]) for name in project),
        reverse("linkage:new_run", args=[run.mapping_id]),
        run.get_absolute_url(),
    ]


def test_pages_are_never_cached_and_carry_the_content_policy(manager, run):
    for address in addresses(run):
        response = manager.get(address)
        assert response.status_code == (404 if "no-such" in address else 200)
        assert response["Cache-Control"] == "no-store"
        assert "default-src 'none'" in response["Content-Security-Policy"]
        assert "unsafe" not in response["Content-Security-Policy"]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_pages_have_no_serious_accessibility_fault(page_of, manager, run, axe, scheme):
    page = page_of(manager, color_scheme=scheme)
    for address in ["/login/", *addresses(run)] if scheme == "light" else addresses(run)[-2:]:
        page.goto(address)
        page.evaluate("document.querySelectorAll('details').forEach(each => each.open = true)")
        assert axe(page) == [], address


def test_the_page_for_a_crash_needs_no_request():
    assert "Something went wrong" in render_to_string("500.html")
