//! Matching rows by key where no one server can: they are fetched, made comparable, and sorted out bucket by bucket.

use std::rc::Rc;

use arrow::array::{Array, ArrayRef, AsArray, BinaryArray, RecordBatch};
use arrow::datatypes::{DataType, Int64Type};

use super::masking::Masker;
use super::samples::{Examples, MOST_SAMPLES};
use super::scope::Scope;
use super::site::Site;
use crate::connect::Row;
use crate::error::Result;
use crate::model::ColumnType;
use crate::os::progress;
use crate::os::spill::{self, Buckets};
use crate::value::{as_text, convert_exactly};

/// The column of a failing row that says how it differs.
pub const DIFFERENCE: &str = "(difference)";

/// A query for keys and values, and then how often this side has the row, and how often the other.
pub struct Stream {
    site: Rc<Site>,
    sql: String,
}

fn select(values: &[String], times: &str, is_ours: bool) -> String {
    let cells: String = values.iter().enumerate().map(|(at, value)| format!("{value} AS v{at}, ")).collect();
    let (ours, theirs) = if is_ours { (times, "0") } else { ("0", times) };
    format!("SELECT {cells}{ours} AS ours, {theirs} AS theirs")
}

impl Stream {
    pub fn of_rows(scope: &Scope, values: &[String], is_ours: bool) -> Result<Stream> {
        Ok(Stream { site: Rc::clone(&scope.site), sql: format!("{} {}", select(values, "1", is_ours), scope.rows()?) })
    }

    /// A server sends each key once. The embedded engine has nothing to send, and would group in memory.
    pub fn of_keys(scope: &Scope, keys: &[String], rows: &str, is_ours: bool) -> Stream {
        let sql = match scope.site.lake() {
            Some(_) => format!("{} {rows}", select(keys, "1", is_ours)),
            None => format!("{} {rows} GROUP BY {}", select(keys, "count(*)", is_ours), keys.join(", ")),
        };
        Stream { site: Rc::clone(&scope.site), sql }
    }

    /// Both sides from one server, which leaves out the rows that they share.
    pub fn unequal([ours, theirs]: &[Stream; 2], width: usize) -> Stream {
        let list = (0..width).map(|at| format!("v{at}")).collect::<Vec<_>>().join(", ");
        let both = format!("FROM ({} UNION ALL {}) u", ours.sql, theirs.sql);
        let sql =
            format!("SELECT {list}, sum(ours), sum(theirs) {both} GROUP BY {list} HAVING sum(ours) <> sum(theirs)");
        Stream { site: Rc::clone(&ours.site), sql }
    }
}

pub struct Matching {
    pub streams: Vec<Stream>,
    /// Of each column, ours and theirs.
    pub names: Vec<[String; 2]>,
    pub types: Vec<ColumnType>,
    /// How many of the columns make the key.
    pub keys: usize,
    /// Whether any of their rows will do for any number of ours, and theirs need none.
    pub needs_only_a_match: bool,
}

type Cells = Vec<Option<String>>;

#[derive(Clone)]
pub struct Difference {
    key: Cells,
    ours: Option<Cells>,
    theirs: Option<Cells>,
    rows: u64,
}

#[derive(Default)]
pub struct Outcome {
    pub only_here: u64,
    pub only_there: u64,
    pub changed: u64,
    /// Those of the lowest keys.
    pub first: Vec<Difference>,
}

/// The values as the type spells them, and as they came, for those that are not of it.
fn comparable(column: &ArrayRef, compared: ColumnType) -> Result<[BinaryArray; 2]> {
    let bytes =
        |column: &ArrayRef| column.as_binary_opt().cloned().map_or_else(|| as_text(column).map(BinaryArray::from), Ok);
    if compared.is_text() || compared == ColumnType::Binary || *column.data_type() == DataType::Null {
        return bytes(column).map(|bytes| [bytes.clone(), bytes]);
    }
    let converted = convert_exactly(column, compared)?;
    let typed = bytes(&converted.values)?;
    Ok([typed.clone(), if converted.unfit.is_empty() { typed } else { bytes(column)? }])
}

fn encode(columns: &[[BinaryArray; 2]], row: usize, out: &mut Vec<u8>) {
    out.clear();
    for forms in columns {
        let cell = forms.iter().find(|form| form.is_valid(row)).map(|form| form.value(row));
        // The length first and big-endian, so that whole numbers sort by value.
        out.extend_from_slice(&cell.map_or(0, |cell| cell.len() as u32 + 1).to_be_bytes());
        out.extend_from_slice(cell.unwrap_or_default());
    }
}

fn decode(mut rest: &[u8], types: &[ColumnType]) -> Cells {
    let cell = |compared: &ColumnType| {
        let (length, after) = rest.split_first_chunk()?;
        let length = u32::from_be_bytes(*length) as usize;
        let (cell, after) = after.split_at(length.saturating_sub(1));
        rest = after;
        let text = (length > 0).then(|| String::from_utf8_lossy(cell))?;
        let is_padded = matches!(compared, ColumnType::Decimal(_, 18)) && text.contains('.');
        Some(if is_padded { text.trim_end_matches('0').trim_end_matches('.') } else { &text }.to_owned())
    };
    types.iter().map(cell).collect()
}

impl Matching {
    pub fn of_keys(streams: Vec<Stream>, names: impl Iterator<Item = [String; 2]>, types: Vec<ColumnType>) -> Matching {
        Matching { streams, names: names.collect(), keys: types.len(), types, needs_only_a_match: true }
    }

    pub fn queries(&self) -> Vec<(Rc<Site>, String)> {
        self.streams.iter().map(|stream| (Rc::clone(&stream.site), stream.sql.clone())).collect()
    }

    fn deal(&self, batch: &RecordBatch, buckets: &mut Buckets) -> Result<()> {
        let (cells, times) = batch.columns().split_at(self.types.len());
        let cells = cells
            .iter()
            .zip(&self.types)
            .map(|(column, compared)| comparable(column, *compared))
            .collect::<Result<Vec<_>>>()?;
        let times = times
            .iter()
            .map(|column| Ok(convert_exactly(column, ColumnType::BigInt)?.values))
            .collect::<Result<Vec<_>>>()?;
        let [ours, theirs] = [0, 1].map(|side| times[side].as_primitive::<Int64Type>());
        let (mut key, mut values) = (Vec::new(), Vec::new());
        for row in 0..batch.num_rows() {
            encode(&cells[..self.keys], row, &mut key);
            encode(&cells[self.keys..], row, &mut values);
            values.extend_from_slice([ours.value(row), theirs.value(row)].map(i64::to_le_bytes).as_flattened());
            buckets.add_pair(&key, &values)?;
        }
        progress::add_rows(batch.num_rows());
        Ok(())
    }

    /// Hands on each key that differs, with our values, theirs, and the number of such rows.
    fn walk(&self, mut each: impl FnMut(&[u8], [Option<&[u8]>; 2], u64) -> Result<()>) -> Result<()> {
        let mut all = [Buckets::default()];
        self.streams
            .iter()
            .try_for_each(|stream| stream.site.query(&stream.sql, &mut |batch| self.deal(&batch, &mut all[0])))?;
        for bucket in spill::buckets(&all) {
            // By key and values together: the key's length, and how often each side has the row.
            let (mut times, mut row) = (foldhash::HashMap::<Box<[u8]>, (usize, [i64; 2])>::default(), Vec::new());
            bucket.pairs(|key, rest| {
                let (values, more) = rest.split_at(rest.len() - 16);
                let more = [0, 1].map(|side| i64::from_le_bytes(more.as_chunks().0[side]));
                row.clear();
                row.extend(key.iter().chain(values));
                match times.get_mut(&row[..]) {
                    Some((_, known)) => *known = [known[0] + more[0], known[1] + more[1]],
                    None => _ = times.insert(row[..].into(), (key.len(), more)),
                }
            })?;
            let unmatched = times
                .iter()
                .filter(|(_, (_, [ours, theirs]))| ours != theirs && !(self.needs_only_a_match && *theirs > 0));
            let mut unmatched: Vec<_> =
                unmatched.map(|(row, (length, [ours, theirs]))| (row.split_at(*length), ours - theirs)).collect();
            unmatched.sort_unstable();
            for of_key in unmatched.chunk_by(|((left, _), _), ((right, _), _)| left == right) {
                let (((key, _), _), mut surplus) = (of_key[0], [Vec::new(), Vec::new()]);
                of_key.iter().for_each(|((_, values), more)| {
                    surplus[usize::from(*more < 0)].push((*values, more.unsigned_abs()))
                });
                while let Some(rows) = surplus.iter().filter_map(|side| side.last()).map(|(_, rows)| *rows).min() {
                    each(key, [0, 1].map(|side| surplus[side].last().map(|(values, _)| *values)), rows)?;
                    for side in &mut surplus {
                        side.pop_if(|(_, left)| (*left -= rows, *left == 0).1);
                    }
                }
            }
        }
        Ok(())
    }

    fn difference(&self, key: &[u8], sides: [Option<&[u8]>; 2], rows: u64) -> Difference {
        let [ours, theirs] = sides.map(|values| values.map(|values| decode(values, &self.types[self.keys..])));
        Difference { key: decode(key, &self.types[..self.keys]), ours, theirs, rows }
    }

    pub fn run(&self) -> Result<Outcome> {
        let (mut outcome, mut lowest) = (Outcome::default(), Vec::<(Vec<u8>, Difference)>::new());
        self.walk(|key, sides, rows| {
            *match sides {
                [Some(_), Some(_)] => &mut outcome.changed,
                [Some(_), None] => &mut outcome.only_here,
                [None, _] => &mut outcome.only_there,
            } += rows;
            let place = lowest.partition_point(|(known, _)| &known[..] <= key);
            if place < MOST_SAMPLES {
                lowest.insert(place, (key.to_vec(), self.difference(key, sides, rows)));
                lowest.truncate(MOST_SAMPLES);
            }
            Ok(())
        })?;
        Ok(Outcome { first: lowest.into_iter().map(|(_, difference)| difference).collect(), ..outcome })
    }

    fn masked(&self, at: usize, cell: Option<&str>, masker: &Masker) -> Option<String> {
        masker.hiding(self.names[at].iter().any(|name| masker.is_personal(name)), cell)
    }

    fn changed(&self, found: &Difference) -> Vec<&str> {
        let sides = found.ours.iter().flatten().zip(found.theirs.iter().flatten());
        sides
            .zip(&self.names[self.keys..])
            .filter(|((ours, theirs), _)| ours != theirs)
            .map(|(_, [name, _])| name.as_str())
            .collect()
    }

    fn kind(&self, found: &Difference) -> String {
        match (&found.ours, &found.theirs) {
            (Some(_), Some(_)) => format!("changed: {}", self.changed(found).join(" ")),
            (Some(_), None) => "only here".into(),
            (None, _) => "only there".into(),
        }
    }

    pub fn describe(&self, found: &Difference, masker: &Masker) -> String {
        let cell = |(at, cell): (usize, &Option<String>)| {
            format!("{}={} ", self.names[at][0], self.masked(at, cell.as_deref(), masker).unwrap_or("NULL".into()))
        };
        format!("{}({})", found.key.iter().enumerate().map(cell).collect::<String>(), self.kind(found))
    }

    fn row(&self, found: &Difference, masker: &Masker) -> Row {
        let keys = found.key.iter().enumerate().map(|(at, cell)| self.masked(at, cell.as_deref(), masker));
        let values = (self.keys..self.names.len()).flat_map(|at| {
            [&found.ours, &found.theirs].map(|side| self.masked(at, side.as_ref()?[at - self.keys].as_deref(), masker))
        });
        Row(keys.chain([Some(self.kind(found)), Some(found.rows.to_string())]).chain(values).collect())
    }

    /// Samples are those that `run` kept. All the rows take another pass.
    pub fn examples<'a>(self: &Rc<Self>, first: Vec<Difference>) -> Examples<'a> {
        let this = Rc::clone(self);
        Box::new(move |masker, most, each| {
            let (keys, values) = this.names.split_at(this.keys);
            let values = values.iter().flat_map(|[name, _]| [name.clone(), format!("{name} there")]);
            let names: Vec<_> = keys
                .iter()
                .map(|[name, _]| name.clone())
                .chain([DIFFERENCE.into(), "(rows)".into()])
                .chain(values)
                .collect();
            match most {
                Some(most) => first.iter().take(most).try_for_each(|found| each(&names, this.row(found, masker))),
                None => {
                    this.walk(|key, sides, rows| each(&names, this.row(&this.difference(key, sides, rows), masker)))
                }
            }
        })
    }
}
