use std::sync::Mutex;

use arrow_schema::{DataType, Schema, TimeUnit};

use super::*;

#[derive(Default)]
struct Sizes(Mutex<Vec<usize>>);

impl Outlet for Sizes {
    fn batch(&self, batch: RecordBatch) -> Result<()> {
        self.0.lock().unwrap().push(batch.num_rows());
        Ok(())
    }

    fn warn(&self, _: String) {}
}

fn layout(data_type: DataType, max_rows: usize, max_bytes: usize) -> Layout {
    let schema = Arc::new(Schema::new(vec![Field::new("amount", data_type, true)]));
    Layout { schema, label: Some("public.prices".into()), max_rows, max_bytes }
}

/// A batcher of one column that holds on to its rows.
pub fn batcher(data_type: DataType) -> Batcher {
    Batcher::new(layout(data_type, 1000, 1 << 20), Arc::new(Sizes::default())).unwrap()
}

#[test]
fn batches_end_at_either_budget() {
    for (max_rows, max_bytes, expected) in [(4, 1 << 20, vec![4, 4]), (100, 350, vec![3, 3, 3])] {
        let sizes = Arc::new(Sizes::default());
        let mut batcher = Batcher::new(layout(DataType::Utf8, max_rows, max_bytes), sizes.clone()).unwrap();
        for _ in 0..10 {
            batcher.push(0, Ok(Cell::Text(&[b'x'; 100]))).unwrap();
            batcher.end_row().unwrap();
        }
        assert_eq!(*sizes.0.lock().unwrap(), expected);
        assert_eq!(batcher.take().unwrap().num_rows(), 10 - expected.iter().sum::<usize>());
    }
}

#[test]
fn a_value_that_does_not_fit_names_place_cause_and_remedy() {
    for (data_type, cell, cause) in [
        (DataType::Decimal128(38, 9), Cell::Text(b"0.123456789012345"), "15 decimal places"),
        (DataType::Decimal128(4, 2), Cell::Int(100), "3 digits before the point"),
        (DataType::Int32, Cell::Int(1 << 31), "outside the range"),
        (DataType::Int64, Cell::Float(1.5), "its fraction"),
        (DataType::Float64, Cell::Int((1 << 53) + 1), "would lose digits"),
        (DataType::Boolean, Cell::Int(2), "not true or false"),
        (DataType::Date32, Cell::Timestamp(1), "its time of day"),
        (DataType::Timestamp(TimeUnit::Millisecond, None), Cell::Timestamp(1), "part of a second"),
    ] {
        let message = batcher(data_type).push(0, Ok(cell)).unwrap_err().to_string();
        assert!(message.starts_with("public.prices.amount: "), "{message}");
        assert!(message.contains(cause) && message.contains("--columns amount:text"), "{message}");
    }
}

#[test]
fn a_character_split_over_two_values_is_refused() {
    let mut batcher = batcher(DataType::Utf8);
    for half in "é".as_bytes().chunks(1) {
        batcher.push(0, Ok(Cell::Text(half))).unwrap();
        batcher.end_row().unwrap();
    }
    assert!(batcher.take().unwrap_err().to_string().contains("amount:binary"));
}

proptest::proptest! {
    #![proptest_config(crate::decode::seeded())]
    #[test]
    fn runs_of_nulls_land_in_their_rows(runs in proptest::collection::vec((proptest::bool::ANY, 1..140usize), 0..7)) {
        let expected: Vec<Option<&str>> =
            runs.iter().flat_map(|(is_null, length)| vec![(!is_null).then_some("7"); *length]).collect();
        let (mut texts, mut numbers) = (batcher(DataType::Utf8), batcher(DataType::Int64));
        for batcher in [&mut texts, &mut numbers] {
            for value in &expected {
                batcher.push_bytes(0, value.map(str::as_bytes), crate::decode::utf8).unwrap();
                batcher.end_row().unwrap();
            }
        }
        let sevens = arrow_array::Int64Array::from_iter(expected.iter().map(|value| value.map(|_| 7)));
        assert_eq!(numbers.take().unwrap().column(0).as_ref(), &sevens);
        assert_eq!(texts.take().unwrap().column(0).as_ref(), &arrow_array::StringArray::from(expected));
    }
}
