//! The values of a text or binary column, end to end.
#![allow(unsafe_code)]

use arrow_array::{BinaryArray, StringArray};
use arrow_buffer::{NullBuffer, OffsetBuffer};

use super::trimmed;
use crate::decode::{Decoded, MAX_VALUE_BYTES, Misfit};

pub struct Strings {
    offsets: Vec<i32>,
    data: Vec<u8>,
}

impl Default for Strings {
    fn default() -> Self {
        Self { offsets: vec![0], data: Vec::new() }
    }
}

impl Strings {
    pub fn bytes(&self) -> usize {
        self.data.len()
    }

    pub fn reserve(&mut self, values: usize, bytes: usize) {
        self.offsets.reserve_exact(values);
        self.data.reserve_exact(bytes);
    }

    /// Returns the value's length.
    #[inline(always)]
    pub fn push(&mut self, value: &[u8]) -> Decoded<usize> {
        if value.len() > MAX_VALUE_BYTES {
            return Err(Misfit::TooLong);
        }
        self.data.extend_from_slice(value);
        self.offsets.push(self.data.len() as i32);
        Ok(value.len())
    }

    /// Adds empty values until there are `count` in all.
    pub fn pad(&mut self, count: usize) {
        self.offsets.resize(count + 1, self.data.len() as i32);
    }

    pub fn into_binary(self, nulls: Option<NullBuffer>) -> BinaryArray {
        BinaryArray::new(OffsetBuffer::new(trimmed(self.offsets).into()), trimmed(self.data).into(), nulls)
    }

    /// Arrow's own check takes several times as long on text that is not all ASCII.
    pub fn into_text(self, nulls: Option<NullBuffer>) -> Decoded<StringArray> {
        let (offsets, data, nulls) = self.into_binary(nulls).into_parts();
        let text = simdutf8::basic::from_utf8(&data).map_err(|_| Misfit::Encoding)?;
        if !offsets.iter().all(|offset| text.is_char_boundary(*offset as usize)) {
            return Err(Misfit::Encoding);
        }
        // SAFETY: the parts are those of a valid binary array, and each of its values is UTF-8.
        Ok(unsafe { StringArray::new_unchecked(offsets, data, nulls) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(values: &[&[u8]]) -> Decoded<StringArray> {
        let mut strings = Strings::default();
        values.iter().try_for_each(|value| strings.push(value).map(drop))?;
        strings.into_text(None)
    }

    #[test]
    fn each_value_must_be_utf8_by_itself() {
        assert_eq!(text(&["é".as_bytes(), b""]), Ok(StringArray::from(vec!["é", ""])));
        assert_eq!(text(&[b"\xff"]), Err(Misfit::Encoding));
        assert_eq!(text(&[b"\xc3", b"\xa9"]), Err(Misfit::Encoding));
    }
}
