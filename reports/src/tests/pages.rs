//! The HTML pages, as a reader meets them in Chromium.

use mcpgrill_core::report::{Kind, Owner, Report};
use serde_json::{Value, json};

use super::browser::{DESK, PHONE, Visit, browse};
use super::samples::{diff, documents, loaded, offering, report};
use super::writing::MARKUP;
use crate::{Document, Format, Matrix, saved};

const SHOWN_CHECKS: &str =
    "all('.filtered tbody tr').filter((row) => row.checkVisibility()).map((row) => row.cells[1].innerText).join(' ')";

/// Its checks end in every way, some differently in each revision, and one failure follows from another.
fn checked() -> Report {
    let mut report = report(&[
        "a/broken 2025-03-26 must pass",
        "a/broken 2025-06-18 must fail get_order",
        "a/broken 2025-06-18 must fail list_orders",
        "a/follows 2025-06-18 must fail",
        "a/sdk 2025-06-18 must fail",
        "a/warns 2025-03-26 should fail",
        "a/warns 2025-06-18 should fail",
        "b/known 2025-06-18 must fail",
        "b/passes 2025-03-26 must untested",
        "b/passes 2025-06-18 must pass",
        "b/skipped 2025-06-18 must not-applicable",
        "b/untested 2025-06-18 should untested",
    ]);
    for result in &mut report.results {
        result.title = format!("`{}` holds", result.id);
        result.fix = result.found.as_ref().map(|_| format!("Mend `{}`.", result.id));
        result.repeat = result.found.as_ref().map(|_| "mcpgrill check".to_owned());
    }
    report.results[3].cause = Some("a/broken".to_owned());
    report.results[4].owner = Some(Owner::Sdk);
    report.results[7].accepted = Some("later".to_owned());
    report
}

/// Every kind of page, made up and as real runs saved them.
fn every_page(text: &str) -> Vec<Document> {
    let released = ["check", "fuzz", "load", "capacity", "diff", "matrix"].map(|name| {
        let path = format!("{}/harness/cli/tests/released/format-1/reports/{name}.json", super::writing::ROOT);
        saved::parse(&std::fs::read_to_string(path).unwrap(), name).unwrap()
    });
    documents(text).into_iter().chain([checked().into()]).chain(released).collect()
}

#[test]
fn a_saved_finding_labels_its_smallest_input() {
    let call = r#"{"id":{id},"jsonrpc":"2.0","method":"tools/call","params":{"arguments":{"n":-0.0},"name":"add"}}"#;
    let page = |subject: &str, repeat: &str| {
        let mut report = report(&[&format!("fuzz/survives-input 2025-06-18 robustness fail {subject}")]);
        let sent = json!([{"direction": "sent", "text": format!("POST /mcp\n{call}")}]);
        report.results[0].conversation = serde_json::from_value(sent).unwrap();
        report.results[0].repeat = Some(repeat.to_owned());
        Document::from(Report { kind: Kind::Fuzz, ..report }).render(Format::Html).replace("&#34;", "\"")
    };
    let labelled = |input: &str| format!("<dt>Smallest input</dt><dd><pre class=\"input\">{input}</pre>");
    assert!(page("add", "mcpgrill replay f.json").contains(&labelled(r#"add {"n":-0.0}"#)));
    assert!(page("messages", "mcpgrill replay f.json").contains(&labelled(&format!("POST /mcp\n{call}"))));
    assert!(!page("add", "mcpgrill fuzz --seed 1").contains("Smallest input"));
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn a_server_s_text_stays_text() {
    let script = "[all('b, img, script, a:not([href^=\"#section-\"])').length, document.title == 'run', \
        document.body.innerText.includes('<b id=')]";
    let texts = [MARKUP, "`<b id=x>` \" onclick=\"x `<img src=//h.invalid>`"];
    let pages = texts.into_iter().flat_map(documents);
    for seen in browse(pages.map(|page| Visit::to(&page, DESK).read(script))) {
        assert_eq!(seen, json!([[0, false, true]]));
    }
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn nothing_scrolls_sideways_on_a_phone() {
    let script = "all('details').forEach((it) => it.open = true), \
        all('html, .panel, td').filter((it) => it.scrollWidth > it.clientWidth + 1).map((it) => it.outerHTML.slice(0, 200))";
    for seen in browse(every_page(&"W".repeat(300)).iter().map(|page| Visit::to(page, PHONE).read(script))) {
        assert_eq!(seen, json!([[]]));
    }
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn text_has_the_contrast_that_wcag_asks_for_in_light_and_dark() {
    let script = r"{
        const light = (colour) => colour.match(/[\d.]+/g).slice(0, 3).map((it) => it / 255)
            .map((it) => it <= 0.04045 ? it / 12.92 : ((it + 0.055) / 1.055) ** 2.4)
            .reduce((sum, it, index) => sum + it * [0.2126, 0.7152, 0.0722][index], 0.05);
        const behind = (it) => getComputedStyle(it).backgroundColor.match(/^rgb\(.*/)?.[0] ?? behind(it.parentElement);
        const contrast = (it) => Math.exp(Math.abs(Math.log(light(getComputedStyle(it).color) / light(behind(it)))));
        const faint = all('body :not(svg *)').filter((it) => it.textContent && contrast(it) < 4.5);
        [light(behind(document.body)) < 0.1, faint.map((it) => it.outerHTML.slice(0, 200))]
    }";
    let pages: Vec<_> = documents("text").into_iter().chain([checked().into()]).collect();
    let visits = pages.iter().flat_map(|page| [false, true].map(|dark| Visit::to(page, DESK).dark(dark).read(script)));
    for (seen, is_dark) in browse(visits).into_iter().zip([false, true].into_iter().cycle()) {
        assert_eq!(seen, json!([[is_dark, []]]));
    }
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn the_first_screen_has_the_verdict_and_the_first_fix() {
    let script = "all('h1, h3, dd.fix').slice(0, 3) \
        .map((it) => it.getBoundingClientRect().bottom < innerHeight && it.innerText.replace('\\n', ' '))";
    let visit = |size| Visit::to(&checked().into(), size).read(script).read("document.body.textContent.includes('`')");
    let verdict = "Failed 3 failures with 2 causes, 1 warning, 1 accepted failure, 1 check passed";
    for seen in browse([DESK, PHONE].map(visit)) {
        assert_eq!(seen, json!([[verdict, "Not met: a/broken holds", "Mend a/broken."], false]));
    }
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn the_counts_agree() {
    let texts = |selector| format!("all('{selector}').map((it) => it.textContent.trim()).join(', ')");
    let figures = "all('td[data-label=revision]').map((it) => [...it.parentElement.querySelectorAll('.figure')] \
        .filter((cell) => cell.innerText != 0).map((cell) => `${cell.innerText} ${cell.dataset.label}`).join(', '))";
    let bars = "['bad', 'warn', 'plain', 'good', 'dim'] \
        .map((tone) => all(`.coverage i.${tone}`).reduce((sum, it) => sum + Number(it.style.flexGrow), 0))";
    let visit = Visit::to(&checked().into(), DESK).read(&texts(".tally li")).read(&texts("h2:has(.count)"));
    let visit = visit.read(&texts(".choices label")).read(figures).read(bars);
    let expected = json!([
        "3 failed, 1 warned, 1 accepted, 1 passed, 1 untested",
        "To fix first 3, Warnings 1, Accepted by the baseline 1, Not tested 1",
        "all 8, failed 3, warned 1, accepted 1, passed 1, untested 1, not applicable 1",
        [
            "1 passed, 1 warned, 1 untested",
            "1 passed, 3 failed, 1 warned, 1 accepted, 1 untested, 1 n/a",
            "1 passed, 3 failed, 1 warned, 1 accepted, 1 untested, 1 n/a"
        ],
        [3, 1, 1, 1, 1]
    ]);
    assert_eq!(browse([visit]), [expected]);
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn the_keyboard_opens_a_failure_and_works_the_filters() {
    let page = checked().into();
    let (focus, is_open) = ("getComputedStyle(document.activeElement).outlineStyle", "all('.card')[0].open");
    let card = Visit::to(&page, DESK).press("Tab").read(focus).press("Enter Tab").read(is_open).press("Enter");
    // The last link of the contents leads to the filters.
    let to_the_last_link = ["Tab"].repeat(page.render(Format::Html).matches("href=\"#section-").count()).join(" ");
    let mut filters = Visit::to(&page, DESK).press(&to_the_last_link).press("Enter Tab").read(SHOWN_CHECKS);
    let steps = [
        ("ArrowRight", "a/broken a/follows a/sdk"),
        ("ArrowRight ArrowRight ArrowRight", "b/passes"),
        // What passed in the older revision, then all of that revision, then its `should` rules.
        ("Tab Tab Tab ArrowDown", "a/broken"),
        ("Shift+Tab Shift+Tab Shift+Tab ArrowRight ArrowRight ArrowRight", "a/warns a/broken b/passes"),
        ("Tab ArrowDown ArrowDown", "a/warns"),
        ("Tab ArrowDown ArrowDown", ""),
        ("Tab Tab Enter", "a/broken a/follows a/sdk a/warns b/known b/passes b/untested b/skipped"),
    ];
    for (keys, _) in steps {
        filters = filters.press(keys).read(SHOWN_CHECKS);
    }
    let expected = Value::from_iter(steps.last().into_iter().chain(&steps).map(|(_, shown)| *shown));
    assert_eq!(browse([card.read(is_open), filters]), [json!(["solid", true, false]), expected]);
}

#[test]
#[ignore = "needs Chromium and targets/real/install"]
fn a_diff_names_its_sides_a_matrix_leads_with_its_legend_and_a_load_run_is_plotted() {
    let described = |text| offering(json!({"tools": [{"name": "get", "description": text}]}));
    let reworded = Document::Diff(diff(&described("Gets one order"), &described("Gets one invoice")));
    let sides = "all('.sides .mark, .rewording :is(dt, dd)').map((it) => it.innerText.trim())";
    let matrix = Document::Matrix(Matrix { reports: vec![checked(), checked()], ..Matrix::default() });
    let legend = "all('.legend')[0].getBoundingClientRect().bottom <= all('main table')[0].getBoundingClientRect().top";
    let lines = "all('figure svg').filter((plot) => plot.checkVisibility()) \
        .map((plot) => plot.querySelectorAll('polyline[stroke-width=\"2\"]').length)";
    let plots = |size| Visit::to(&loaded(&[1.0, 2.0, 1.5]).into(), size).read(lines);
    let visits =
        [Visit::to(&reworded, DESK).read(sides), Visit::to(&matrix, DESK).read(legend), plots(DESK), plots(PHONE)];
    let lines = json!([[1, 3, 1, 1, 1, 1, 1]]);
    let sides = json!([["old", "new", "Old", "Gets one order", "New", "Gets one invoice"]]);
    assert_eq!(browse(visits), [sides, json!([true]), lines.clone(), lines]);
}
