use scylla::deserialize::row::ColumnIterator;
use scylla::deserialize::value::DeserializeValue;
use scylla::response::query_result::{QueryResult, QueryRowsResult};
use scylla::value::{CqlValue, Row};

/// The rows of a reply, read by column name, since an LWT's columns vary with its outcome.
#[derive(Debug, Default)]
pub struct Rows(Option<Box<QueryRowsResult>>);

impl Rows {
    pub fn new(result: QueryResult) -> Self {
        Self(result.into_rows_result().ok().map(Box::new))
    }

    pub fn count(&self) -> usize {
        self.0.as_deref().map_or(0, QueryRowsResult::rows_num)
    }

    /// The answer to a conditional write, or `None` if the reply has none.
    pub fn applied(&self) -> Option<bool> {
        self.get("[applied]")
    }

    pub fn has_column(&self, name: &str) -> bool {
        self.0.as_ref().is_some_and(|rows| rows.column_specs().get_by_name(name).is_some())
    }

    /// For a missing row, a rejection has no column but `[applied]`.
    pub fn shows_no_row(&self) -> bool {
        self.count() == 0
            || self.has_column("[applied]") && self.0.as_ref().is_some_and(|rows| rows.column_specs().len() == 1)
    }

    /// Each column's name and value. Without a row, all are null.
    pub fn first_row(&self) -> impl Iterator<Item = (String, Option<CqlValue>)> {
        self.0.iter().flat_map(|rows| {
            let values = rows.first_row::<Row>().map(|row| row.columns).unwrap_or_default();
            rows.column_specs()
                .iter()
                .map(|spec| spec.name().to_owned())
                .zip(values.into_iter().chain(std::iter::repeat(None)))
        })
    }

    /// From the first row; `None` for a null, a missing column or a missing row.
    pub fn get<'a, T: DeserializeValue<'a, 'a>>(&'a self, column: &str) -> Option<T> {
        self.column(column).next()?
    }

    /// One value for each row.
    pub fn column<'a, T: DeserializeValue<'a, 'a>>(&'a self, name: &str) -> impl Iterator<Item = Option<T>> {
        let found = self.0.as_ref().and_then(|rows| {
            let (index, spec) = rows.column_specs().get_by_name(name)?;
            T::type_check(spec.typ()).ok()?;
            Some(rows.rows::<ColumnIterator>().ok()?.map(move |row| {
                let cell = row.ok()?.nth(index)?.ok()?;
                T::deserialize(cell.spec.typ(), Some(cell.slice?)).ok()
            }))
        });
        found.into_iter().flatten()
    }
}
