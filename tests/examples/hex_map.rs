use crate::rig::Example;

fn hex_map() -> Example {
    Example::named("hex-map")
}

#[test]
fn builds_and_keeps_its_contracts() {
    let example = hex_map();
    example.builds("hex-map.sna", "--target zx128");
    example.holds("--frames 300");
    example.shows_its_picture(60);
}

#[test]
fn slower_hexagons_fail_the_check() {
    hex_map().edit("passes.asm", "draw_hexagon:", "draw_hexagon: ds 30,0").breaks("time <= 203000", "--frames 60");
}

#[test]
fn the_list_is_needed_to_keep_the_pace() {
    hex_map().breaks("every STEP_FRAMES frames", "--frames 60 -D WALK_MAP");
}

#[test]
fn keys_walk() {
    let example = hex_map();
    assert!(example.picture(40, "0.. d") != example.picture(40, "0.. z"));
}

#[test]
fn the_readme_has_the_measured_times() {
    let example = hex_map();
    for options in ["", "-D WALK_MAP", "--keys still.keys", "--keys still.keys -D WALK_MAP"] {
        let profile = example.takt80(&format!("profile main.asm {options}"));
        let row = profile.lines().find(|line| line.ends_with("  fog_pass")).unwrap();
        let mean = row.split_whitespace().nth_back(2).unwrap();
        assert!(example.text("README.md").contains(&format!("| {mean} |")), "{options}: {row}");
    }
}
