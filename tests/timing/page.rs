//! The page of `check --html` and `profile --html`.

use std::process::Command;

use takt80::picture::Picture;

use crate::project::{Project, wait};

/// A game that never waits. `update` calls `boss` when `trigger` leaves the Z flag set, and the border is red from
/// then until the next `draw` has ended. `boss` takes 18 + 52005 + 10 T. `draw` takes 104005 + 10 + 10 T.
fn game(contract: &str, trigger: &str) -> Project {
    let main = format!(
        "main: call draw {contract}
 xor a : out ($FE),a
 call update
 jp main
update:{trigger}
 call z,boss ; <script>alert(1)</script> &
 ret
boss: ld a,2 : out ($FE),a\n{}\n ret
draw:{}\n jp drawn
unused: ret
drawn: ret
count: db 0\n{}",
        wait(2000),
        wait(4000),
        " db 1,2,3\n".repeat(500)
    );
    Project::game("pentagon", &main)
}

/// Each takes 35 T. The first is met in the third lap alone, and the second while SPACE is down.
const THIRD_LAP: &str = " ld hl,count : inc (hl) : ld a,(hl) : cp 3";
const SPACE: &str = " ld bc,0 : ld a,$7F : in a,($FE) : and 1";

#[track_caller]
fn page(project: &Project, command: &str, status: i32) -> String {
    let outcome = project.takt80(&format!("{command} --html page.html"));
    assert_eq!(outcome.status, status, "{}{}", outcome.stdout, outcome.stderr);
    String::from_utf8(project.read("page.html")).unwrap()
}

#[track_caller]
fn between<'a>(text: &'a str, start: &str, end: &str) -> &'a str {
    let rest = text.split_once(start).unwrap_or_else(|| panic!("no {start}")).1;
    rest.split_once(end).unwrap().0
}

fn lap<'a>(page: &'a str, class: &str) -> &'a str {
    between(page, &format!("<article class=\"{class}\">"), "</article>")
}

/// The rows of a lap's tree, with one space between the cells.
fn tree(lap: &str) -> Vec<String> {
    let words = |row: &str| {
        let texts = row.split('<').filter_map(|tag| Some(tag.split_once('>')?.1.trim()));
        texts.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" ")
    };
    between(lap, "class=\"tree\"", "</table>").split("<tr").skip(2).map(words).collect()
}

fn picture(lap: &str) -> Picture {
    let parts = between(lap, "src=\"data:image/png,", "\"").split('%').skip(1);
    let mut bytes = Vec::new();
    for part in parts {
        bytes.push(u8::from_str_radix(&part[..2], 16).unwrap());
        bytes.extend(part[2..].bytes());
    }
    Picture::from_file(&bytes).unwrap()
}

#[test]
fn the_worst_lap_stands_beside_a_usual_one() {
    let page = page(&game("", THIRD_LAP), "profile main.asm --frames 20", 0);
    // The main loop is two calls, XOR, OUT and JP. `update` adds a call that is taken (17) or not (10), and RET.
    assert_eq!(tree(lap(&page, "usual")), ["start 59 104139", "draw 1 104025 104025", "update 1 55 55"]);
    let worst =
        ["start 59 156179 +52040", "draw 1 104025 104025", "update 1 62 52095 +52040", "boss 1 52033 52033 +52033"];
    assert_eq!(tree(lap(&page, "worst")), worst);
    // Two usual laps come before it, and a frame has 71680 T.
    assert!(lap(&page, "worst").contains("from frame 2 "));
    let is_red_somewhere = |class| picture(lap(&page, class)).rgb_pixels().any(|[red, green, _]| red > green);
    assert!(is_red_somewhere("worst") && !is_red_somewhere("usual"));
    assert!(!page.contains("class=\"beam\""), "a lap that never waits has no place against the beam");
}

#[test]
fn a_failing_check_shows_the_lap_that_play_found() {
    let page = page(&game(";@ lap <= 120000", SPACE), "check main.asm --explore 2000", 1);
    assert!(between(&page, "<h1>", "</h1>").contains("failed"));
    let worst = lap(&page, "worst");
    assert!(worst.contains("The failing lap: 156179 T") && worst.contains("found by play"), "{:?}", tree(worst));
    assert!(lap(&page, "usual").contains("A usual lap: 104139 T"));
}

#[test]
fn a_passing_check_shows_the_longest_lap_of_play() {
    let page = page(&game(";@ lap <= 160000", SPACE), "check main.asm --explore 2000", 0);
    let worst = lap(&page, "worst");
    assert!(worst.contains("The worst lap: 156179 T") && worst.contains("found by play"), "{:?}", tree(worst));
}

#[test]
fn the_source_has_costs_and_coverage_and_folds_its_data() {
    let page = page(&game(";@ lap <= 160000", SPACE), "check main.asm --explore off", 0);
    let row = |text: &str| page.lines().find(|row| row.starts_with("<tr id=") && row.contains(text)).unwrap();
    assert_eq!(row("call draw").matches(&format!(">{}<", 17 + 104_025)).count(), 2);
    assert!(row("boss:").contains("class=\"missed\"") && row("unused:").contains("class=\"unreferenced\""));
    assert!(!page.contains("db 1,2,3") && page.contains("data, to line"));
}

#[test]
fn a_change_against_the_baseline_is_shown() {
    let project = game(";@ lap <= 160000", SPACE);
    let command = "check main.asm --explore off --baseline base.json";
    assert_eq!(project.takt80(command).status, 0);
    project.write(
        "main.asm",
        &String::from_utf8(project.read("main.asm")).unwrap().replace("drawn: ret", "drawn: nop : ret"),
    );
    assert!(page(&project, command, 0).contains("<td class=\"worse\">+4 T"));
}

#[test]
fn a_lap_that_waits_is_drawn_against_the_beam_on_each_target() {
    let project = Project::game("zx48, zx128", "main: ei\n halt ;@ every 2 frames\n ei\n halt\n jp main");
    let page = page(&project, "check main.asm --explore off", 0);
    assert!(page.contains("<h2>zx48</h2>") && page.contains("<h2>zx128</h2>"));
    assert!(lap(&page, "worst").contains("class=\"beam\""));
}

#[test]
fn a_lap_that_begins_inside_a_call_keeps_its_callers() {
    let project = Project::game("pentagon", "main: call sync\n jp main\nsync: ei : halt\n call work\n ret\nwork: ret");
    let page = page(&project, "profile main.asm", 0);
    // `sync` has EI, HALT, a call and RET; `start` has a call and JP.
    assert_eq!(tree(lap(&page, "usual"))[..3], ["start 27 72", "sync 1 35 45", "work 1 10 10"]);
}

#[test]
fn the_page_stands_alone_and_keeps_source_as_text() {
    let page = page(&game("", THIRD_LAP), "profile main.asm", 0);
    assert!(page.contains("; &lt;script&gt;alert(1)&lt;/script&gt; &amp;"));
    assert!(!page.contains("<script") && !page.contains("url("));
    assert_eq!(page.matches("src=\"").count(), page.matches("src=\"data:").count());
    for link in page.split("href=\"").skip(1) {
        assert!(page.contains(&format!("id=\"{}\"", between(link, "#", "\""))) && link.starts_with('#'));
    }
}

#[test]
#[ignore = "needs chromium"]
fn a_browser_shows_both_laps_side_by_side() {
    // The test's own script writes what the browser made of the page into the DOM that it dumps.
    let probe = "<script>onload = () => {
        const all = selector => [...document.querySelectorAll(selector)];
        const [worst, usual] = all('article').map(lap => lap.getBoundingClientRect());
        document.body.dataset.seen = [
            all('img').filter(image => image.naturalWidth >= 256).length + ' pictures',
            worst.top == usual.top && worst.right <= usual.left ? 'side by side' : 'not in a row',
            all('script').length + ' script',
            all('.worst .tree td:first-child').map(cell => cell.textContent).join(' '),
            all('.source td').some(cell => cell.textContent.includes('alert(1)')) ? 'text' : 'no text',
        ].join(', ');
    }</script>";
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("page.html");
    std::fs::write(&path, page(&game(";@ lap <= 120000", THIRD_LAP), "check main.asm --explore off", 1) + probe)
        .unwrap();
    let is_root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout == b"0\n");
    let output = Command::new("chromium")
        .args(["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"])
        .args(["--disable-component-update", "--disable-sync", "--window-size=1400,1000", "--dump-dom"])
        .args(is_root.then_some("--no-sandbox"))
        .arg(format!("--user-data-dir={}", folder.path().join("browser").display()))
        .arg(format!("file://{}", path.display()))
        .output()
        .expect("chromium is on PATH");
    let dom = String::from_utf8(output.stdout).unwrap();
    assert_eq!(between(&dom, "data-seen=\"", "\""), "2 pictures, side by side, 1 script, start draw update boss, text");
}
