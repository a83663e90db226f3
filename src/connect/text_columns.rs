//! Values gathered as a server's own bytes, with no allocation for each.

use std::sync::Arc;

use arrow::array::{Array, ArrayRef, BinaryArray, NullBufferBuilder, RecordBatch, StringArray, StringBuilder};
use arrow::buffer::OffsetBuffer;

use crate::error::Result;
use crate::model::ColumnType;
use crate::value::{BATCH_BYTES, BATCH_ROWS, Reading, batch_of, parse_column};

pub struct TextColumn {
    /// The value being gathered is what lies beyond the last offset.
    pub bytes: Vec<u8>,
    offsets: Vec<i32>,
    nulls: NullBufferBuilder,
}

impl Default for TextColumn {
    fn default() -> Self {
        TextColumn { bytes: Vec::new(), offsets: vec![0], nulls: NullBufferBuilder::new(0) }
    }
}

impl TextColumn {
    #[inline]
    pub fn end_value(&mut self, is_valid: bool) {
        self.offsets.push(self.bytes.len() as i32);
        self.nulls.append(is_valid);
    }

    #[inline]
    pub fn push(&mut self, value: Option<&[u8]>) {
        self.bytes.extend_from_slice(value.unwrap_or_default());
        self.end_value(value.is_some());
    }

    /// Text that is not UTF-8 stays bytes, and the writer rejects the rows that hold it.
    pub fn finish(&mut self, column_type: ColumnType) -> ArrayRef {
        let mut next = TextColumn::default();
        next.bytes.reserve(self.bytes.len() * 9 / 8);
        next.offsets.reserve(self.offsets.len());
        let TextColumn { bytes, offsets, mut nulls } = std::mem::replace(self, next);
        let bytes = BinaryArray::new(OffsetBuffer::new(offsets.into()), bytes.into(), nulls.finish());
        match (column_type != ColumnType::Binary).then(|| as_utf8(&bytes)) {
            Some(Some(text)) if column_type == ColumnType::Boolean => parse_column(&text, column_type, Reading::Exact),
            Some(Some(text)) => Arc::new(text),
            _ => Arc::new(bytes),
        }
    }
}

fn as_utf8(cells: &BinaryArray) -> Option<StringArray> {
    if cells.value_data().is_ascii() {
        return StringArray::try_from_binary(cells.clone()).ok();
    }
    // Arrow's own check of Chinese text costs several times this one and the copy.
    let text = simdutf8::basic::from_utf8(cells.value_data()).ok()?;
    let mut checked = StringBuilder::with_capacity(cells.len(), text.len());
    for (row, ends) in cells.value_offsets().windows(2).enumerate() {
        let cell = text.get(ends[0] as usize..ends[1] as usize)?;
        checked.append_option(cells.is_valid(row).then_some(cell));
    }
    Some(checked.finish())
}

/// Counts a batch's rows, and tells when it is full.
#[derive(Default)]
pub struct Fill {
    rows: usize,
    bytes: usize,
}

impl Fill {
    #[inline]
    pub fn add_row(&mut self, bytes: usize) -> bool {
        (self.rows, self.bytes) = (self.rows + 1, self.bytes + bytes);
        self.rows >= BATCH_ROWS || self.bytes >= BATCH_BYTES
    }

    /// `None` if there are no rows.
    pub fn take(&mut self, columns: impl Iterator<Item = ArrayRef>) -> Result<Option<RecordBatch>> {
        let rows = std::mem::take(self).rows;
        (rows > 0).then(|| batch_of(columns.collect(), rows)).transpose()
    }
}

pub struct TextRows {
    pub columns: Vec<(TextColumn, ColumnType)>,
    fill: Fill,
}

impl TextRows {
    pub fn new(types: impl IntoIterator<Item = ColumnType>) -> Self {
        TextRows { columns: types.into_iter().map(|ty| (TextColumn::default(), ty)).collect(), fill: Fill::default() }
    }

    /// Call it once each column has its value.
    pub fn end_row(&mut self, bytes: usize, on_batch: super::OnBatch) -> Result<()> {
        if self.fill.add_row(bytes) { self.flush(on_batch) } else { Ok(()) }
    }

    pub fn flush(&mut self, on_batch: super::OnBatch) -> Result<()> {
        self.fill.take(self.columns.iter_mut().map(|(cells, ty)| cells.finish(*ty)))?.map_or(Ok(()), on_batch)
    }
}
