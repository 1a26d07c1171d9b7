//! Numbers as people type them.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

use crate::model::scalar;

fn parse_number(text: &str) -> Result<f64, String> {
    match text.trim().replace('_', "").parse::<f64>() {
        Ok(number) if number < 0.0 => Err(format!("`{text}` is negative")),
        Ok(number) if number.is_finite() => Ok(number),
        // A comma groups thousands for some people, and starts the fraction for others.
        _ if text.contains(',') => Err(format!("`{text}` has a comma; write 10_000 or 1.5")),
        _ => Err(format!("`{text}` is not a number")),
    }
}

/// A whole number: `10000`, `10_000` or `1e4`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Count(pub u64);

impl FromStr for Count {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(count) = text.trim().replace('_', "").parse() {
            return Ok(Self(count));
        }
        match parse_number(text)? {
            // YAML reads 1e4 as a fraction. A small one is refused: where a point groups thousands, 10.000 is not 10.
            number if number.fract() == 0.0 && number >= 1000.0 => Ok(Self(number as u64)),
            _ => Err(format!("`{text}` is not a whole number; write it without a point, as in 10_000")),
        }
    }
}

scalar!(read Count, "a whole number", {
    "anyOf": [{"type": "integer", "minimum": 0}, {"type": "string", "pattern": "^[0-9_]+$"}]
});

/// Any number from zero up.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Number(pub f64);

impl FromStr for Number {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse_number(text).map(Self)
    }
}

impl Serialize for Number {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let whole = self.0 as u64;
        if whole as f64 == self.0 { serializer.serialize_u64(whole) } else { serializer.serialize_f64(self.0) }
    }
}

scalar!(read Number, "a number", {
    "anyOf": [{"type": "number", "minimum": 0}, {"type": "string", "pattern": "^[0-9_.]+$"}]
});

/// A part of a whole, from 0 to 1: `20%` or `0.2`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
pub struct Share(pub f64);

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let share = match text.trim().strip_suffix('%') {
            Some(percent) => parse_number(percent)? / 100.0,
            None => parse_number(text)?,
        };
        if share <= 1.0 {
            Ok(Self(share))
        } else {
            Err(format!("`{text}` is not a share from 0% to 100%, such as 20%"))
        }
    }
}

impl fmt::Display for Share {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}%", (self.0 * 1e12).round() / 1e10)
    }
}

scalar!(Share, "a share such as 20%", {"type": ["string", "number"]});
