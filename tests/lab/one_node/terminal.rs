//! The TUI in a real terminal.

use std::process::Command;

use super::lab;
use crate::command::{BINARY, Finished};
use crate::harness::{summary, wait_for};

#[test]
fn the_screen_follows_keys_and_resizing_and_is_given_back() {
    let bench = lab();
    let tmux = |arguments: &[&str]| {
        let output = Command::new("tmux").arg("-S").arg(bench.path("socket")).arg("-u").args(arguments).output();
        Finished::from(output.expect("this test needs tmux")).expect(0).stdout
    };
    let shows = |text: &str| wait_for(text, || tmux(&["capture-pane", "-p", "-S", "-200"]).contains(text));
    let (folder, node) = (bench.path("").display().to_string(), bench.lab.cql_address(1));
    let script = format!(
        "'{BINARY}' run claim.yaml --out seen --nodes {node}; echo \"exit $? $(stty -a | grep -o '.icanon') end\"; sleep 5"
    );
    tmux(&["new-session", "-d", "-x", "80", "-y", "24", "-c", &folder, "sh", "-c", &script]);
    shows("valid so far");
    tmux(&["send-keys", "3"]);
    shows("Hottest keys");
    tmux(&["send-keys", "1"]);
    tmux(&["resize-window", "-x", "200", "-y", "60"]);
    shows("Operations a second");
    tmux(&["send-keys", "q"]);
    shows("exit 130  icanon end");
    assert_eq!(tmux(&["display-message", "-p", "#{alternate_on}"]).trim(), "0");
    assert_eq!(summary(&bench, "seen")["ended"], "interrupted");
    tmux(&["kill-server"]);
}
