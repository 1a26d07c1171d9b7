//! What is wrong with a profile, and where.

use std::fmt::{self, Display};
use std::ops::RangeInclusive;

/// The way from the top of a profile to one value.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Place(pub Vec<Turn>);

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Turn {
    Key(String),
    Index(usize),
}

impl Turn {
    pub fn follow<'a>(&self, value: &'a serde_yaml::Value) -> Option<&'a serde_yaml::Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Index(index) => value.get(index),
        }
    }
}

impl Place {
    pub fn top(key: &str) -> Self {
        Self::default().key(key)
    }

    pub fn key(&self, key: &str) -> Self {
        self.then(Turn::Key(key.to_owned()))
    }

    pub fn index(&self, index: usize) -> Self {
        self.then(Turn::Index(index))
    }

    fn then(&self, turn: Turn) -> Self {
        Self(self.0.iter().cloned().chain([turn]).collect())
    }

    pub fn mistake(&self, cause: impl Into<String>) -> Mistake {
        Mistake { place: self.clone(), cause: cause.into() }
    }

    pub fn within<T: PartialOrd + Display>(&self, value: T, limits: RangeInclusive<T>) -> Result<T, Mistake> {
        if limits.contains(&value) {
            return Ok(value);
        }
        Err(self.mistake(format!("{value} is outside the limits, {} to {}", limits.start(), limits.end())))
    }

    pub fn require<T>(&self, key: &str, value: Option<T>) -> Result<T, Mistake> {
        value.ok_or_else(|| self.mistake(format!("`{key}` is missing")))
    }
}

impl Display for Place {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().enumerate().try_for_each(|(depth, turn)| match turn {
            Turn::Key(key) if depth == 0 => write!(formatter, "{key}"),
            Turn::Key(key) => write!(formatter, ".{key}"),
            Turn::Index(index) => write!(formatter, "[{index}]"),
        })
    }
}

/// A cause at a place, before the place is traced to a line or a flag.
#[derive(Debug, Clone)]
pub struct Mistake {
    pub place: Place,
    pub cause: String,
}

#[derive(Debug, Clone, thiserror::Error)]
pub struct ProfileError {
    /// The file, the built-in profile or the flag.
    pub origin: String,
    /// The line's number and text.
    pub line: Option<(usize, String)>,
    pub cause: String,
}

impl Display for ProfileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The text is the user's, and must neither flood the terminal nor steer it.
        let tame = |text: &str, most| -> String {
            text.chars().take(most).map(|c| if c.is_control() && c != '\t' { '?' } else { c }).collect()
        };
        let (origin, cause) = (&self.origin, tame(&self.cause, 800));
        match &self.line {
            Some((number, text)) => write!(formatter, "{origin}:{number}: {cause}\n{number:>5} | {}", tame(text, 160)),
            None => write!(formatter, "{origin}: {cause}"),
        }
    }
}
