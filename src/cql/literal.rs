//! Values that users write as text, and those that an operation works out.

use scylla::frame::response::result::{ColumnType, NativeType};
use scylla::value::{CqlDecimal, CqlTime, CqlValue, CqlVarint};
use uuid::Uuid;

use super::values::{of_number, shortest, text};
use crate::model::RequestId;

/// As cqlsh's COPY writes them. Times without a zone are UTC.
pub fn parse_literal(kind: &ColumnType, written: &str) -> Result<CqlValue, String> {
    let ColumnType::Native(native) = kind else {
        return Err(format!("`{written}` cannot fill a collection, tuple or user type"));
    };
    let plain = written.trim();
    let parse = || {
        Some(match native {
            NativeType::Ascii | NativeType::Text => text(native, written.to_owned()),
            NativeType::Boolean => CqlValue::Boolean(plain.to_lowercase().parse().ok()?),
            NativeType::TinyInt => CqlValue::TinyInt(plain.parse().ok()?),
            NativeType::SmallInt => CqlValue::SmallInt(plain.parse().ok()?),
            NativeType::Int => CqlValue::Int(plain.parse().ok()?),
            NativeType::BigInt | NativeType::Counter | NativeType::Duration => {
                of_number(native, plain.parse().ok()?, 0)
            }
            NativeType::Varint => CqlValue::Varint(CqlVarint::from_signed_bytes_be(shortest(plain.parse().ok()?))),
            NativeType::Float => CqlValue::Float(plain.parse().ok()?),
            NativeType::Double => CqlValue::Double(plain.parse().ok()?),
            NativeType::Decimal => {
                let scale = plain.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i32);
                CqlValue::Decimal(CqlDecimal::from_signed_be_bytes_and_exponent(
                    shortest(plain.replacen('.', "", 1).parse().ok()?),
                    scale,
                ))
            }
            NativeType::Uuid => CqlValue::Uuid(plain.parse().ok()?),
            NativeType::Timeuuid => CqlValue::Timeuuid(plain.parse().ok()?),
            NativeType::Inet => CqlValue::Inet(plain.parse().ok()?),
            NativeType::Blob => {
                let pairs = plain.strip_prefix("0x").filter(|digits| digits.len() % 2 == 0)?.as_bytes().chunks(2);
                CqlValue::Blob(
                    pairs.map(|pair| u8::from_str_radix(str::from_utf8(pair).ok()?, 16).ok()).collect::<Option<_>>()?,
                )
            }
            NativeType::Timestamp => of_number(native, plain.parse().ok().or_else(|| milliseconds(plain))?, 0),
            NativeType::Date => of_number(native, milliseconds(plain)?.div_euclid(86_400_000), 0),
            NativeType::Time => {
                let since_midnight =
                    plain.parse::<jiff::civil::Time>().ok()?.duration_since(jiff::civil::Time::midnight());
                CqlValue::Time(CqlTime(since_midnight.as_nanos() as i64))
            }
            _ => return None,
        })
    };
    parse().ok_or_else(|| format!("`{written}` is not a value of the type {}", format!("{native:?}").to_lowercase()))
}

fn milliseconds(text: &str) -> Option<i64> {
    let in_utc = || jiff::tz::Offset::UTC.to_timestamp(text.parse().ok()?).ok();
    text.parse::<jiff::Timestamp>().ok().or_else(in_utc).map(jiff::Timestamp::as_millisecond)
}

pub fn whole_number(value: &CqlValue) -> Option<i64> {
    match value {
        CqlValue::TinyInt(number) => Some((*number).into()),
        CqlValue::SmallInt(number) => Some((*number).into()),
        CqlValue::Int(number) => Some((*number).into()),
        CqlValue::BigInt(number) => Some(*number),
        CqlValue::Counter(counter) => Some(counter.0),
        CqlValue::Timestamp(time) => Some(time.0),
        CqlValue::Varint(number) => signed(number.as_signed_bytes_be_slice()).try_into().ok(),
        _ => None,
    }
}

fn signed(bytes: &[u8]) -> i128 {
    bytes.iter().fold(-i128::from(bytes.first().is_some_and(|first| *first > 127)), |number, byte| {
        number << 8 | i128::from(*byte)
    })
}

/// A null counts as zero.
pub fn add_to(kind: &ColumnType, value: Option<&CqlValue>, amount: i64) -> Option<CqlValue> {
    let ColumnType::Native(native) = kind else { return None };
    Some(match value {
        Some(CqlValue::Float(number)) => CqlValue::Float(number + amount as f32),
        Some(CqlValue::Double(number)) => CqlValue::Double(number + amount as f64),
        Some(CqlValue::Decimal(number)) => {
            let (digits, scale) = number.as_signed_be_bytes_slice_and_exponent();
            let sum = signed(digits)
                .saturating_add(i128::from(amount).saturating_mul(10_i128.saturating_pow(scale.max(0) as u32)));
            CqlValue::Decimal(CqlDecimal::from_signed_be_bytes_and_exponent(shortest(sum), scale))
        }
        _ => of_number(native, value.map_or(Some(0), whole_number)?.wrapping_add(amount), 0),
    })
}

/// Where a timeuuid has its version, an id has the top of its loader's number, which is zero.
const TIME_VERSION: u128 = 0x1000 << 64;

/// `None` for a type that cannot hold an id.
pub fn request_value(kind: &ColumnType, id: RequestId) -> Option<CqlValue> {
    let uuid = id.uuid().unwrap_or_default();
    match kind {
        ColumnType::Native(NativeType::Uuid) => Some(CqlValue::Uuid(uuid)),
        ColumnType::Native(NativeType::Timeuuid) => {
            Some(CqlValue::Timeuuid(Uuid::from_u128(uuid.as_u128() | TIME_VERSION).into()))
        }
        ColumnType::Native(native @ (NativeType::Ascii | NativeType::Text)) => Some(text(native, uuid.to_string())),
        ColumnType::Native(NativeType::Blob) => Some(CqlValue::Blob(uuid.as_bytes().into())),
        _ => None,
    }
}

/// What the tool did not write reads as nobody's.
pub fn request_from(value: Option<&CqlValue>) -> RequestId {
    RequestId::from(match value {
        Some(CqlValue::Uuid(uuid)) => Some(*uuid),
        Some(CqlValue::Timeuuid(uuid)) => Some(Uuid::from_u128(uuid.as_u128() & !TIME_VERSION)),
        Some(CqlValue::Ascii(text) | CqlValue::Text(text)) => text.parse().ok(),
        Some(CqlValue::Blob(bytes)) => Uuid::from_slice(bytes).ok(),
        _ => None,
    })
}

#[test]
fn times_are_read_as_cqlsh_writes_them() {
    let parse = |native, text| parse_literal(&ColumnType::Native(native), text);
    for text in ["86400000", "1970-01-02", "1970-01-02 00:00:00.000+0000", "1970-01-02T01:00:00+01:00"] {
        assert_eq!(parse(NativeType::Timestamp, text).as_ref().ok().and_then(whole_number), Some(86_400_000), "{text}");
    }
    assert!(parse(NativeType::Date, "01/02/1970").is_err() && parse(NativeType::Int, "3000000000").is_err());
    assert_eq!(parse(NativeType::Varint, "-129").as_ref().ok().and_then(whole_number), Some(-129));
}
