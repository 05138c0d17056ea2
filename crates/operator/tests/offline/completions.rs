use crate::support::portico;

#[test]
fn each_shell_learns_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let output = portico(&["completions", shell], "");
        assert!(output.code == 0 && output.stdout.contains("own-services"), "{shell}: {}", output.stderr);
    }
}
