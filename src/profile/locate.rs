//! Finds the line of a [`Place`].
//!
//! serde_yaml gives a position only with an error, so this walks to the place and fails there on purpose.

use std::fmt;

use serde::de::{DeserializeSeed, Deserializer, Error, IgnoredAny, MapAccess, SeqAccess, Visitor};

use super::error::{Place, Turn};

const ARRIVED: &str = "arrived at the place";

/// The line of the place, or of the nearest enclosing one that the text has.
pub fn line_of(text: &str, place: &Place) -> Option<usize> {
    (1..=place.0.len()).rev().find_map(|depth| {
        let error = Walk(&place.0[..depth]).deserialize(serde_yaml::Deserializer::from_str(text)).err()?;
        error.location().filter(|_| error.to_string().contains(ARRIVED)).map(|location| location.line())
    })
}

#[derive(Clone, Copy)]
struct Walk<'a>(&'a [Turn]);

impl<'de> DeserializeSeed<'de> for Walk<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_any(self)
    }
}

impl<'de> Visitor<'de> for Walk<'_> {
    type Value = ();

    /// A scalar fails with this text, which counts as arriving only at the end of the way.
    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(if self.0.is_empty() { ARRIVED } else { "more" })
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        let Some((turn, rest)) = self.0.split_first() else { return Err(A::Error::custom(ARRIVED)) };
        let wanted = match turn {
            Turn::Key(key) => key.as_str(),
            Turn::Index(_) => "",
        };
        while let Some(key) = map.next_key_seed(KeyName { stop_at: rest.is_empty().then_some(wanted) })? {
            match key.as_str() {
                "<<" => map.next_value_seed(self)?,
                key if key == wanted => map.next_value_seed(Walk(rest))?,
                _ => drop(map.next_value::<IgnoredAny>()?),
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut sequence: A) -> Result<(), A::Error> {
        match self.0.split_first() {
            None => return Err(A::Error::custom(ARRIVED)),
            Some((Turn::Index(index), rest)) => {
                (0..*index).try_for_each(|_| sequence.next_element::<IgnoredAny>().map(drop))?;
                sequence.next_element_seed(Walk(rest))?;
            }
            // The list of a merge key.
            Some((Turn::Key(_), _)) => while sequence.next_element_seed(self)?.is_some() {},
        }
        while sequence.next_element::<IgnoredAny>()?.is_some() {}
        Ok(())
    }
}

/// Reads a key, and fails on the last key of the way, since its value may start on a later line.
struct KeyName<'a> {
    stop_at: Option<&'a str>,
}

impl<'de> DeserializeSeed<'de> for KeyName<'_> {
    type Value = String;

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<String, D::Error> {
        deserializer.deserialize_str(self)
    }
}

impl Visitor<'_> for KeyName<'_> {
    type Value = String;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a key")
    }

    fn visit_str<E: Error>(self, key: &str) -> Result<String, E> {
        if self.stop_at == Some(key) { Err(E::custom(ARRIVED)) } else { Ok(key.to_owned()) }
    }
}
