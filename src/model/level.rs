//! Consistency levels.

use super::choice;

choice! {
    Level, "a consistency level" {
        Any = "ANY",
        One = "ONE",
        Two = "TWO",
        Three = "THREE",
        Quorum = "QUORUM",
        All = "ALL",
        LocalOne = "LOCAL_ONE",
        LocalQuorum = "LOCAL_QUORUM",
        EachQuorum = "EACH_QUORUM",
        Serial = "SERIAL",
        LocalSerial = "LOCAL_SERIAL",
    }
}

impl Level {
    pub fn is_serial(self) -> bool {
        matches!(self, Self::Serial | Self::LocalSerial)
    }

    pub fn is_local(self) -> bool {
        matches!(self, Self::LocalOne | Self::LocalQuorum | Self::LocalSerial)
    }
}

choice! {
    SerialLevel, "a serial consistency level" {
        Serial = "SERIAL",
        LocalSerial = "LOCAL_SERIAL",
    }
}

impl From<SerialLevel> for Level {
    fn from(level: SerialLevel) -> Self {
        match level {
            SerialLevel::Serial => Self::Serial,
            SerialLevel::LocalSerial => Self::LocalSerial,
        }
    }
}
