use scylla::deserialize::row::ColumnIterator;
use scylla::deserialize::value::DeserializeValue;
use scylla::response::query_result::{QueryResult, QueryRowsResult};

/// The rows of a reply, read by column name, since an LWT's columns vary with its outcome.
#[derive(Debug, Default)]
pub struct Rows(Option<QueryRowsResult>);

impl Rows {
    pub fn new(result: QueryResult) -> Self {
        Self(result.into_rows_result().ok())
    }

    pub fn count(&self) -> usize {
        self.0.as_ref().map_or(0, QueryRowsResult::rows_num)
    }

    /// The answer to a conditional write, or `None` if the reply has none.
    pub fn applied(&self) -> Option<bool> {
        self.get("[applied]")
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
