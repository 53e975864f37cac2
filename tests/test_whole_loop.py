"""The product from end to end, in a browser, against `pareia serve` with its Redis and workers."""

import csv
import re

from playwright.sync_api import expect

from tests.service import Service

PASSWORD = "a long enough phrase"
PATIENCE = 300_000  # a machine's first run compiles the kernels


def sign_in(page, username, temporary):
    page.goto("/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Password").fill(temporary)
    page.get_by_role("button", name="Sign in").click()
    page.get_by_label("Old password").fill(temporary)
    for field in page.get_by_label("New password").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Change password").click()
    expect(page.get_by_role("heading", name="Projects", exact=True)).to_be_visible()


def add_person(page, project, username, role):
    page.goto(project + "members/")
    page.get_by_label("Username").fill(username)
    page.get_by_label("Role", exact=True).select_option(role)
    page.get_by_role("button", name="Add").click()
    return page.locator("#password").inner_text()


def label(page, truth, count):
    """Simulated labels: answers for `count` records from the truth, by keyboard. Returns the answers."""
    answers, shown = {}, page.locator("#desk article.pair")
    for _ in range(count):
        case, row_b = (int(shown.get_attribute(f"data-{name}")) for name in ("case", "row-b"))
        while (same := page.locator(f'#desk article.pair[data-case="{case}"]')).count():
            pair = int(same.get_attribute("data-selected")), row_b
            answers[pair] = pair in truth
            page.keyboard.press("m" if answers[pair] else "n")
    expect(page.locator("#desk")).to_have_attribute("data-unsaved", "0")
    return answers


def read(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def true_rows(folder):
    a, b = ({record["id"]: row for row, record in enumerate(read(folder / f"{side}.csv"))} for side in "ab")
    return {(a[pair["id_a"]], b[pair["id_b"]]) for pair in read(folder / "truth.csv")}


def zones(page):
    counts = [page.locator(f"#{zone}").inner_text() for zone in ("non-match", "dubious", "match")]
    return [int(count.replace(",", "")) for count in counts]


def test_upload_link_review_assess_recalibrate_and_export(new_page, sample_files, tmp_path):
    truth = true_rows(sample_files)
    with Service(tmp_path / "dados #1", "serve", "--port", "0") as service:
        assert service.pid("redis")
        manager, reviewer = new_page(service.url), new_page(service.url)
        manager.set_default_timeout(60_000)

        # 1. A project, two files and their mapping.
        sign_in(manager, "admin", service.logins["admin"])
        manager.get_by_role("link", name="New project").click()
        manager.get_by_label("Name").fill("Births and admissions")
        manager.get_by_role("button", name="Create the project").click()
        manager.wait_for_url(re.compile(r"/projects/\d+/$"))
        project = manager.url
        manager.set_input_files("#upload input[type=file]", [sample_files / "a.csv", sample_files / "b.csv"])
        manager.locator("#file-a option:nth-child(2)").wait_for(state="attached")
        manager.get_by_role("button", name="Map the columns").click()
        expect(manager.locator("main")).to_contain_text(read(sample_files / "a.csv")[0]["name"])
        manager.get_by_role("button", name="Confirm and continue").click()

        # 2. The run's cost, then the run in a worker.
        expect(manager.locator("#comparisons")).to_contain_text("1,600,000", timeout=PATIENCE)
        manager.get_by_role("button", name="Start the run").click()
        expect(manager.locator("#progress progress")).to_be_visible()
        run = manager.url

        # 3. The histogram and the zones.
        expect(manager.locator("#histogram .bars .point").first).to_be_attached(timeout=PATIENCE)
        expect(manager.locator("#histogram")).to_contain_text(re.compile("Lower cutoff.*Upper cutoff"))
        before = zones(manager)
        assert sum(before) == 800 and min(before) > 5

        # 4. A reviewer labels dubious pairs.
        sign_in(reviewer, "ana", add_person(manager, project, "ana", "reviewer"))
        reviewer.get_by_role("link", name="Births and admissions").click()
        reviewer.get_by_role("link", name="Review pairs").click()
        answers = label(reviewer, truth, 5)

        # 5. A stratified sample, its labels, and the accuracy.
        manager.goto(run)
        expect(manager.locator(".stat.dubious")).to_contain_text("awaiting review")
        manager.get_by_role("link", name="Measure the accuracy").click()
        manager.get_by_label("Pairs to label").fill("24")
        manager.get_by_role("button", name="Draw the sample").click()
        manager.locator("#next-step[data-step=label]").wait_for()
        reviewer.reload()
        answers |= label(reviewer, truth, 30)
        manager.reload()
        for figure in ("sensitivity", "ppv", "specificity"):
            expect(manager.locator(f"#{figure}")).to_contain_text(re.compile(r"\d%"))
        expect(manager.locator("#roc .scatterlayer .trace").first).to_be_attached()

        # 6. New cutoffs re-zone the same run, and another round can be drawn.
        manager.get_by_label("Lower cutoff", exact=True).fill("6000")
        manager.get_by_label("Upper cutoff", exact=True).fill("9300")
        manager.get_by_role("button", name="Apply cutoffs").click()
        expect(manager.locator("#versions tbody tr")).to_have_count(2)
        manager.get_by_role("button", name="Draw another round").click()
        manager.locator("#next-step[data-step=label]").wait_for()
        manager.goto(run)
        after = zones(manager)
        assert sum(after) == 800 and after[1] > before[1] and after[2] < before[2]

        # 7. The links, which follow every label.
        manager.get_by_role("link", name="Exports").click()
        with manager.expect_download() as download:
            manager.get_by_role("link", name="Download the links").click()
        links = {(int(link["row_a"]), int(link["row_b"])) for link in read(download.value.path())}
        assert {pair: pair in links for pair in answers} == answers
        assert len(links & truth) > 0.95 * max(len(links), len(truth))

        assert "Traceback" not in service.output
