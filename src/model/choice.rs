//! Enums that users spell out, in any letter case.

/// A word that is none of those allowed.
#[derive(Debug, Clone, thiserror::Error)]
#[error("`{given}` is not {what}{}", advice(given, allowed))]
pub struct UnknownChoice {
    pub given: String,
    pub what: &'static str,
    pub allowed: &'static [&'static str],
}

fn advice(given: &str, allowed: &[&str]) -> String {
    let all = allowed.join(", ");
    match nearest(given, allowed.iter().copied()) {
        Some(word) => format!("; did you mean `{word}`? (one of: {all})"),
        None => format!("; use one of: {all}"),
    }
}

/// The candidate that `given` most likely misspells.
pub fn nearest<'a>(given: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let given = given.to_lowercase();
    candidates
        .into_iter()
        .map(|word| (strsim::jaro_winkler(&given, &word.to_lowercase()), word))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, word)| word)
}

/// Declares an enum with one spelling for each variant, shared by flags, YAML, JSON and screens.
macro_rules! choice {
    (
        $(#[$meta:meta])*
        $name:ident, $what:literal {
            $($(#[$variant_meta:meta])* $variant:ident = $word:literal),+ $(,)?
        }
    ) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, schemars::JsonSchema)]
        pub enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),+
        }

        impl $name {
            pub const ALL: &'static [Self] = &[$(Self::$variant),+];
            pub const WORDS: &'static [&'static str] = &[$($word),+];

            pub fn word(self) -> &'static str {
                Self::WORDS[self as usize]
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(self.word())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::UnknownChoice;

            fn from_str(text: &str) -> Result<Self, Self::Err> {
                let mut all = Self::ALL.iter().copied();
                all.find(|choice| choice.word().eq_ignore_ascii_case(text.trim())).ok_or_else(|| {
                    $crate::model::UnknownChoice { given: text.into(), what: $what, allowed: Self::WORDS }
                })
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                $crate::model::from_scalar(deserializer, $what)
            }
        }
    };
}

pub(crate) use choice;
