//! Labs that `run` starts for itself, and what is left of them afterwards.

use std::process::Command;

use rustix::process::Signal;

use crate::command::Desk;
use crate::harness::{finish, has_measured, signal, summary, wait_for, without_lab};

/// The processes whose parent is `parent`.
fn children(parent: u32) -> Vec<u32> {
    let listing = Command::new("pgrep").args(["-P", &parent.to_string()]).output().unwrap().stdout;
    String::from_utf8(listing).unwrap().lines().map(|pid| pid.parse().unwrap()).collect()
}

fn is_alive(pid: u32) -> bool {
    let state = Command::new("ps").args(["-o", "stat=", "-p", &pid.to_string()]).output().unwrap().stdout;
    state.first().is_some_and(|state| *state != b'Z')
}

fn jvm_of(run: u32) -> Option<u32> {
    let is_supervisor = |pid: &u32| {
        Command::new("ps")
            .args(["-o", "command=", "-p", &pid.to_string()])
            .output()
            .unwrap()
            .stdout
            .ends_with(b"lab serve\n")
    };
    children(run).into_iter().filter(is_supervisor).flat_map(children).next()
}

#[test]
fn a_run_starts_cassandra_4_1_for_itself_and_leaves_no_jvm_after_ctrl_c() {
    let (_turn, desk) = (without_lab(), Desk::new());
    let run = desk
        .command("run mixed --warmup 0 --out run --set 'lab={topology: 1, cassandra: 4.1, paxos_variant: v2}'")
        .spawn()
        .unwrap();
    wait_for("the load", || has_measured(&desk, "run") || !is_alive(run.id()));
    let jvm = jvm_of(run.id());
    signal(&run, Signal::INT);
    finish(run).expect(130);
    assert!(!is_alive(jvm.unwrap()));
    let summary = summary(&desk, "run");
    let node = &summary["cluster"]["nodes"][0];
    assert_eq!([&node["version"], &node["paxos_variant"], &summary["check"]["verdict"]], ["4.1.10", "v2", "valid"]);
}

#[test]
fn no_jvm_outlives_a_run_that_ends_while_its_lab_starts() {
    let (_turn, desk) = (without_lab(), Desk::new());
    for sent in [Signal::INT, Signal::KILL] {
        let (run, mut jvm) = (desk.command("run quickstart --set lab.topology=1").spawn().unwrap(), None);
        wait_for("the JVM", || {
            jvm = jvm_of(run.id());
            jvm.is_some() || !is_alive(run.id())
        });
        signal(&run, sent);
        assert_eq!(finish(run).code, (sent == Signal::INT).then_some(130));
        wait_for("the JVM's end", || !is_alive(jvm.unwrap()));
    }
}

#[test]
fn without_maven_the_error_says_what_to_install() {
    let desk = Desk::new();
    let mut command = desk.command("lab up");
    let output = command.env("PATH", "").env("HOME", desk.path("")).env_remove("XDG_CACHE_HOME").output().unwrap();
    crate::command::Finished::from(output).expect(1).says("needs `mvn`: install it with");
}
