//! A make rule that says which files a build read and wrote.

use std::path::Path;

/// Each input also gets an empty rule, so that make carries on when one is deleted.
pub fn make_rule<'p>(outputs: impl Iterator<Item = &'p Path>, inputs: impl Iterator<Item = &'p Path>) -> String {
    let outputs: Vec<_> = outputs.collect();
    let inputs: Vec<_> = inputs.filter(|input| !outputs.contains(input)).collect();
    let targets: Vec<_> = outputs.iter().map(|output| target(output)).collect();
    let prerequisites: Vec<_> = inputs.iter().map(|input| prerequisite(input)).collect();
    let empty_rules: String = inputs.iter().map(|input| target(input) + ":\n").collect();
    format!("{}: {}\n\n{empty_rules}", targets.join(" "), prerequisites.join(" \\\n  "))
}

/// `%` makes a pattern only before the colon. After it, make would keep the backslash.
fn target(path: &Path) -> String {
    escaped(path).replace('%', r"\%")
}

/// `|` is special only after the colon.
fn prerequisite(path: &Path) -> String {
    escaped(path).replace('|', r"\|")
}

fn escaped(path: &Path) -> String {
    let escape = |letter| match letter {
        '$' => "$$".into(),
        '\\' => "/".into(),
        ' ' | '\t' | '#' | ':' => format!("\\{letter}"),
        // GNU make looks for a recipe twice, and removes one level of quoting each time.
        ';' => r"\\\;".into(),
        // No backslash keeps this from making an assignment.
        '=' => "$(strip =)".into(),
        '\n' | '\r' => "?".into(),
        letter => String::from(letter),
    };
    path.to_string_lossy().chars().map(escape).collect()
}
