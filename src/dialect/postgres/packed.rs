//! A small range of blocks as one row, because psqlodbc's cost for a row is several times the server's.
//!
//! The first cell counts the rows, and the second holds their short values, joined by commas. Each
//! other cell holds one long column. A range that cannot be packed exactly is left to the cursor.

use memchr::{memchr, memchr_iter};
use odbc_sys::CDataType;

use super::cells::Cells;
use super::types::{Column, Form};
use crate::batch::Batcher;
use crate::decode::decimal;
use crate::error::Result;
use crate::odbc::{Access, Binding, Connection, Row};
use crate::session::Session;

/// The mean size of a range in the table's file.
pub const RANGE_BYTES: u64 = 1 << 20;
/// A longer value can be stored outside of the range, which then no longer bounds the row's size.
const MAX_VALUE_BYTES: usize = 2000;
/// Compression can still make it large. Such a row is not sent.
const MAX_ROW_BYTES: usize = 16 << 20;
/// It also stands in for a value that is too long or is the mark of NULL. Like a value that
/// contains it, that leaves more pieces than rows.
const SEPARATOR: u8 = 1;
const NULL: u8 = 2;

pub fn suits(columns: &[Column]) -> bool {
    !columns.iter().any(|column| matches!(column.form, Form::Bytes))
}

#[derive(Default)]
pub struct Packer {
    /// Room for each cell, as the last range needed it. The driver goes over each byte once if a cell
    /// fits, and three times if not.
    bindings: Vec<Binding>,
    /// Ranges in a row that were left to the cursor.
    misses: usize,
}

impl Packer {
    /// `false` if the range was not packed. No row has been added then.
    pub fn read(
        &mut self,
        connection: &mut Connection,
        cells: &Cells,
        sql: &str,
        batcher: &mut Batcher,
    ) -> Result<bool> {
        if self.bindings.is_empty() {
            // glibc returns freed memory to the system until it has once freed a larger piece (see
            // mallopt(3)). Getting it back for every range takes the server a third of its time.
            connection
                .execute(&format!("SELECT octet_length(repeat(repeat('x', 4096), {}))", RANGE_BYTES / 512))?;
            let room = |cells: usize| Binding::within(CDataType::Binary, 4 * RANGE_BYTES as usize / cells);
            self.bindings =
                [vec![room(1024), room(1)], vec![room(cells.long.len().max(1)); cells.long.len()]].concat();
        }
        let mut is_read = false;
        // Where long values are the rule, packing is only tried now and then.
        if self.misses < 2 || self.misses.is_multiple_of(16) {
            connection.run(&select(cells, sql))?;
            connection.fetch_rows(&self.bindings.clone(), Access::Guessed, |row| {
                for (cell, binding) in self.bindings.iter_mut().enumerate() {
                    binding.bytes = Some(row.get(cell).unwrap_or_default().len() * 5 / 4 + 64);
                }
                is_read = unpack(cells, row, batcher)?;
                Ok(())
            })?;
        }
        self.misses = if is_read { 0 } else { self.misses + 1 };
        Ok(is_read)
    }
}

fn unpack(cells: &Cells, row: &Row, batcher: &mut Batcher) -> Result<bool> {
    let Some(Ok(rows)) = row.get(0).map(decimal::integer) else { return Ok(false) };
    let mut short = row.get(1).unwrap_or_default().split(|byte| *byte == b',');
    let mut long: Vec<&[u8]> =
        (0..cells.long.len()).map(|cell| row.get(2 + cell).unwrap_or_default()).collect();
    if rows > 0 && long.iter().any(|cell| memchr_iter(SEPARATOR, cell).count() as i64 + 1 != rows) {
        return Ok(false);
    }
    for _ in 0..rows {
        cells.push_short(&mut short, batcher)?;
        for (rest, (index, column)) in long.iter_mut().zip(&cells.long) {
            let (value, later) = rest.split_at(memchr(SEPARATOR, rest).unwrap_or(rest.len()));
            *rest = later.get(1..).unwrap_or_default();
            batcher.push_bytes(*index, (value != [NULL]).then_some(value), column.text)?;
        }
        batcher.end_row()?;
    }
    Ok(true)
}

fn select(cells: &Cells, sql: &str) -> String {
    let long = |index| {
        format!(
            "string_agg(CASE WHEN c{index} IS NULL THEN chr({NULL}) \
             WHEN octet_length(c{index}) <= {MAX_VALUE_BYTES} AND c{index} <> chr({NULL}) THEN c{index} \
             ELSE chr({SEPARATOR}) END, chr({SEPARATOR})) AS c{index}"
        )
    };
    let aggregates = cells.each_long(|index, _| format!(", {}", long(index)), "");
    let size = cells.each_long(|index, _| format!(" + COALESCE(octet_length(c{index}), 0)"), "");
    format!(
        "SELECT * FROM (SELECT count(*)::text AS rows, string_agg(short, ',') AS short{aggregates} FROM {}) AS packed \
         WHERE 0::bigint{size} <= {MAX_ROW_BYTES}",
        cells.as_text(sql)
    )
}
