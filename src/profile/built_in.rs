//! The profiles that ship inside the binary.

pub struct BuiltIn {
    pub name: &'static str,
    pub text: &'static str,
}

macro_rules! built_in {
    ($($name:literal),* $(,)?) => {
        &[$(BuiltIn { name: $name, text: include_str!(concat!("../../profiles/", $name, ".yaml")) }),*]
    };
}

pub const BUILT_IN: &[BuiltIn] = built_in!["quickstart", "usernames", "accounts", "leases", "hot-partition", "mixed",];
