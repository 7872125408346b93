//! Dates and times, in the proleptic Gregorian calendar. Digits below a microsecond are cut.

use chrono::{DateTime, NaiveDateTime};

use super::{Decoded, Misfit};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;
/// 0001-01-01 and 9999-12-31, the ends of Python's calendar.
pub const FIRST_DAY: i32 = -719_162;
pub const LAST_DAY: i32 = 2_932_896;

const NOT_A_DATE: Misfit = Misfit::Not("a valid date");
pub const NOT_A_TIME: Misfit = Misfit::Not("a time of day");

/// By hand, because chrono's years end before PostgreSQL's do.
#[inline]
pub fn days(year: i32, month: u32, day: u32) -> Decoded<i32> {
    const LENGTHS: [u32; 12] = [31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    let length = *LENGTHS.get((month as usize).wrapping_sub(1)).ok_or(NOT_A_DATE)?;
    let is_leap_day = || (month, day) == (2, 29) && year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    if !(1..=length).contains(&day) && !is_leap_day() {
        return Err(NOT_A_DATE);
    }
    // Years that start in March end with their leap day.
    let year = i64::from(year) - i64::from(month < 3);
    let in_year = (153 * ((month + 9) % 12) + 2) / 5 + day - 1;
    let leap_days = year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400);
    (year * 365 + leap_days + i64::from(in_year) - 719_468).try_into().map_err(|_| Misfit::OutOfRange)
}

#[inline]
pub fn time_of_day(hour: u32, minute: u32, second: u32, micros: u32) -> Decoded<i64> {
    if hour > 23 || minute > 59 || second > 59 || micros > 999_999 {
        return Err(NOT_A_TIME);
    }
    Ok(i64::from(hour * 3600 + minute * 60 + second) * SECOND + i64::from(micros))
}

pub fn combine(days: i32, micros: i64) -> Decoded<i64> {
    i64::from(days).checked_mul(DAY).and_then(|day| day.checked_add(micros)).ok_or(Misfit::OutOfRange)
}

pub fn calendar(micros: i64) -> Decoded<NaiveDateTime> {
    DateTime::from_timestamp_micros(micros).map(|instant| instant.naive_utc()).ok_or(Misfit::OutOfRange)
}

/// A date, or a timestamp at midnight.
pub fn date(text: &[u8]) -> Decoded<i32> {
    match moment(text)? {
        (days, 0) => Ok(days),
        // Midnight in UTC, as a zone to the west writes it.
        (days, DAY) => days.checked_add(1).ok_or(Misfit::OutOfRange),
        _ => Err(Misfit::Loses("its time of day")),
    }
}

/// A timestamp with an offset becomes its UTC instant.
pub fn timestamp(text: &[u8]) -> Decoded<i64> {
    let (days, micros) = moment(text)?;
    combine(days, micros)
}

pub fn time(text: &[u8]) -> Decoded<i64> {
    let mut text = Scanner(text);
    let micros = text.clock()?;
    match text.offset() {
        Some(0) if text.0.is_empty() => Ok(micros),
        Some(_) if text.0.is_empty() => Err(Misfit::Loses("its offset")),
        _ => Err(NOT_A_TIME),
    }
}

/// `YYYY-MM-DD[ HH:MM[:SS[.f]][offset]][ BC]` as a day, and microseconds from its start in UTC.
#[inline(always)]
fn moment(text: &[u8]) -> Decoded<(i32, i64)> {
    let (text, before_christ) = text.strip_suffix(b" BC").map_or((text, false), |rest| (rest, true));
    let mut text = Scanner(text);
    let (year, month, day) = text.date().ok_or(NOT_A_DATE)?;
    let days = days(if before_christ { 1 - year } else { year }, month, day)?;
    let mut micros = 0;
    if text.skip(b' ') || text.skip(b'T') {
        micros = text.clock()? - text.offset().ok_or(NOT_A_TIME)?;
    }
    if text.0.is_empty() { Ok((days, micros)) } else { Err(NOT_A_DATE) }
}

struct Scanner<'a>(&'a [u8]);

impl Scanner<'_> {
    #[inline(always)]
    fn skip(&mut self, byte: u8) -> bool {
        self.0.split_first().filter(|(first, _)| **first == byte).map(|(_, rest)| self.0 = rest).is_some()
    }

    #[inline(always)]
    fn digit(&mut self) -> Option<u32> {
        let (first, rest) = self.0.split_first().filter(|(first, _)| first.is_ascii_digit())?;
        self.0 = rest;
        Some((first - b'0').into())
    }

    #[inline(always)]
    fn pair(&mut self) -> Option<u32> {
        let [tens @ b'0'..=b'9', ones @ b'0'..=b'9', rest @ ..] = self.0 else { return None };
        self.0 = rest;
        Some(u32::from(tens - b'0') * 10 + u32::from(ones - b'0'))
    }

    #[inline(always)]
    fn pair_after(&mut self, separator: u8) -> Option<u32> {
        if self.skip(separator) { self.pair() } else { None }
    }

    #[inline(always)]
    fn date(&mut self) -> Option<(i32, u32, u32)> {
        let mut year = self.pair()? * 100 + self.pair()?;
        while let Some(digit) = self.digit() {
            year = year.checked_mul(10)?.checked_add(digit)?;
        }
        Some((year.try_into().ok()?, self.pair_after(b'-')?, self.pair_after(b'-')?))
    }

    #[inline(always)]
    fn clock(&mut self) -> Decoded<i64> {
        let hour = self.pair().ok_or(NOT_A_TIME)?;
        let minute = self.pair_after(b':').ok_or(NOT_A_TIME)?;
        let (mut second, mut micros) = (0, 0);
        if self.skip(b':') {
            second = self.pair().ok_or(NOT_A_TIME)?;
            if self.skip(b'.') {
                micros = self.digit().ok_or(NOT_A_TIME)? * 100_000;
                for unit in [10_000, 1000, 100, 10, 1] {
                    micros += self.digit().unwrap_or(0) * unit;
                }
                while self.digit().is_some() {}
            }
        }
        time_of_day(hour, minute, second, micros)
    }

    /// `Z`, `+HH`, `+HHMM`, `+HH:MM` or `+HH:MM:SS`, or nothing, in microseconds east of UTC.
    #[inline(always)]
    fn offset(&mut self) -> Option<i64> {
        self.skip(b' ');
        if self.0.is_empty() || self.skip(b'Z') || self.skip(b'z') {
            return Some(0);
        }
        let sign = if self.skip(b'-') { -1 } else { self.skip(b'+').then_some(1)? };
        let mut fields = [self.pair()?, 0, 0];
        for field in &mut fields[1..] {
            if !self.0.is_empty() {
                self.skip(b':');
                *field = self.pair()?;
            }
        }
        Some(sign * time_of_day(fields[0], fields[1], fields[2], 0).ok()?)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn each_spelling_of_an_instant_is_the_same() {
        for text in [
            "1970-01-02",
            "1970-01-02 00:00",
            "1970-01-02T00:00:00.0000009Z",
            "1970-01-02 05:30:00+05:30",
            "1970-01-02 05:30:00 +0530",
            "1970-01-01 19:03:58-04:56:02",
        ] {
            assert_eq!(timestamp(text.as_bytes()), Ok(DAY), "{text}");
        }
    }

    #[test]
    fn far_years_are_kept() {
        assert_eq!(date(b"0001-01-01"), Ok(FIRST_DAY));
        assert_eq!(date(b"0001-12-31 BC"), Ok(FIRST_DAY - 1));
        assert_eq!(date(b"10000-01-01"), Ok(LAST_DAY + 1));
        assert_eq!(date(b"5874897-12-31"), Ok(2_145_042_905));
        assert_eq!(timestamp(b"294276-12-31 00:00:00"), Err(Misfit::OutOfRange));
    }

    #[test]
    fn impossible_values_are_refused() {
        for text in ["2024-02-00", "2023-02-29", "24-01-01", "2024-01-01x", "2024-01-01 10:00:00", ""] {
            assert!(date(text.as_bytes()).is_err(), "{text}");
        }
        for text in ["24:00:00", "-01:30:00", "838:59:59", "12:00:60", "12:00:00+02", "12:00:00."] {
            assert!(time(text.as_bytes()).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(crate::decode::seeded())]

        #[test]
        fn timestamps_agree_with_chrono(micros in i64::from(FIRST_DAY) * DAY..i64::from(LAST_DAY) * DAY) {
            prop_assert_eq!(timestamp(calendar(micros).unwrap().to_string().as_bytes()), Ok(micros));
        }
    }
}
