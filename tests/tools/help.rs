use crate::project::Project;

fn printed(line: &str) -> String {
    String::from_utf8(Project::with(&[]).succeeds(line)).unwrap()
}

/// The names under "Commands:" in the help.
fn commands() -> Vec<String> {
    let help = printed("--help");
    let rows = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names =
        rows.filter_map(|row| row.strip_prefix("  ")?.split(' ').next()).filter(|name| !["", "help"].contains(name));
    names.map(String::from).collect()
}

#[test]
fn every_command_shows_an_example() {
    let all = commands();
    assert!(all.contains(&"build".into()));
    for command in all {
        let help = printed(&format!("{command} --help"));
        assert!(
            help.split("Example").nth(1).is_some_and(|example| example.contains(&format!("takt80 {command}"))),
            "{command}"
        );
    }
}

#[test]
fn each_shell_gets_completions() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        assert!(printed(&format!("completions {shell}")).contains("allow-shell"), "{shell}");
    }
}
