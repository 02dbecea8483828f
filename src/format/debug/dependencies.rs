//! A make rule that says which files a build read and wrote.

use std::path::Path;

/// Each input also gets an empty rule, so that make carries on when one is deleted.
pub fn make_rule<'p>(outputs: impl Iterator<Item = &'p Path>, inputs: impl Iterator<Item = &'p Path>) -> String {
    let outputs: Vec<_> = outputs.map(escaped).collect();
    let inputs: Vec<_> = inputs.map(escaped).filter(|input| !outputs.contains(input)).collect();
    let empty_rules: String = inputs.iter().map(|input| format!("{input}:\n")).collect();
    format!("{}: {}\n\n{empty_rules}", outputs.join(" "), inputs.join(" \\\n  "))
}

fn escaped(path: &Path) -> String {
    let escape = |letter| match letter {
        '$' => "$$".into(),
        '\\' => "/".into(),
        ' ' | '\t' | '#' | ':' | ';' | '=' | '%' => format!("\\{letter}"),
        '\n' | '\r' => "?".into(),
        letter => String::from(letter),
    };
    path.to_string_lossy().chars().map(escape).collect()
}
