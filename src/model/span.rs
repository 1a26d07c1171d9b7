use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::scalar;

/// A length of time as people write it: `500ms`, `1m30s`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Span(pub Duration);

impl Span {
    /// Keeps every sum of spans far inside 64 bits of nanoseconds.
    const LONGEST: Duration = Duration::from_secs(3650 * 86_400);

    pub const fn seconds(seconds: u64) -> Self {
        Self(Duration::from_secs(seconds))
    }

    pub const fn millis(millis: u64) -> Self {
        Self(Duration::from_millis(millis))
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        // In lower case, since `1M` would otherwise mean a month.
        let plain = text.trim().to_lowercase().replace('_', "");
        match humantime::parse_duration(&plain) {
            Ok(duration) if duration <= Self::LONGEST => Ok(Self(duration)),
            Ok(_) => Err(format!("`{text}` is past the limit of ten years")),
            Err(_) if plain.parse::<f64>().is_ok_and(|number| number > 0.0) => {
                Err(format!("`{text}` needs a unit, as in {text}s or {text}ms"))
            }
            Err(_) => Err(format!("`{text}` is not a duration such as 500ms, 30s or 1m30s")),
        }
    }
}

impl fmt::Display for Span {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&humantime::format_duration(self.0).to_string().replace(' ', ""))
    }
}

scalar!(Span, "a duration such as 500ms, 30s or 1m30s", {
    "anyOf": [{"type": "string"}, {"const": 0}]
});
