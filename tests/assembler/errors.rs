//! What a user reads for each source in `errors/`.

use std::process::Command;

use crate::sources_in;

#[test]
fn messages_name_the_place_and_the_cause() {
    for path in sources_in("errors") {
        let mut command = Command::new(env!("CARGO_BIN_EXE_takt80"));
        command.args(["build", "--msg=war"]).arg(path.file_name().unwrap()).current_dir(path.parent().unwrap());
        let output = command.env_remove("SJASMPLUSOPTS").output().unwrap();
        let messages = String::from_utf8(output.stderr).unwrap();
        let only_warns = path.ends_with("differs_from_sjasmplus.asm");
        assert_eq!(output.status.code(), Some(if only_warns { 0 } else { 1 }), "{}", path.display());
        insta::with_settings!({snapshot_path => "errors", prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(path.file_stem().unwrap().to_str().unwrap(), messages);
        });
    }
}
