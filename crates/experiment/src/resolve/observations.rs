//! A table of observations, from columns or from CSV as people and spreadsheets write it.

use csv::{ReaderBuilder, StringRecord, Trim};
use indexmap::IndexMap;

use crate::SpecError;
use crate::error::{pointer_to, require};
use crate::limits::MAX_OBSERVATIONS;
use crate::spec::Observations;

pub(super) const POINTER: &str = "/inference/observations";

const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];

/// The header is among this many first rows.
const HEADER_ROWS: usize = 100;

const GAPS: [&str; 8] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"];

type Columns = IndexMap<String, Vec<Option<f64>>>;

/// Rows that each hold some measurement, in the order of travel.
pub(super) struct Table {
    pub(super) times: Vec<f64>,
    pub(super) columns: Columns,
}

pub(super) fn resolve(given: &Observations, [start, end]: [f64; 2]) -> Result<Table, SpecError> {
    let (mut columns, lines) = match given {
        Observations::Columns(columns) => (columns.clone(), Vec::new()),
        Observations::Csv(text) => read_csv(text).map_err(|detail| SpecError::new(POINTER, detail))?,
    };
    // `T` comes last, as it is often a temperature.
    let times = columns.keys().enumerate().filter(|(_, name)| is_time(name));
    let time_column = times.min_by_key(|(_, name)| (*name != "t", *name == "T")).map(|(index, _)| index);
    let time_column = time_column.and_then(|index| columns.shift_remove_index(index));
    let (time_name, times) =
        time_column.ok_or_else(|| SpecError::new(POINTER, "There is no column `t` of times."))?;
    require(times.len() * (1 + columns.len()) <= MAX_OBSERVATIONS, POINTER, too_many)?;
    for (name, values) in &columns {
        require(values.len() == times.len(), &pointer_to(POINTER, name), || {
            format!(
                "This column has {} values, and there are {} times. Write `null` for a gap.",
                values.len(),
                times.len()
            )
        })?;
    }

    let (direction, rounding) = ((end - start).signum(), 1e-12 * (end - start).abs());
    let mut rows = Vec::new();
    for row in (0..times.len()).filter(|&row| columns.values().any(|values| values[row].is_some())) {
        let fault = match times[row] {
            None => "This measurement has no time.".into(),
            Some(time) if (time - start) * direction < 0.0 || (time - end) * direction > rounding => {
                format!("The time {time} lies outside `problem.time`, from {start} to {end}.")
            }
            Some(time) => {
                rows.push((time, row));
                continue;
            }
        };
        return Err(match lines.get(row) {
            Some(line) => SpecError::new(POINTER, format!("Line {line}: {fault}")),
            None => SpecError::new(pointer_to(&pointer_to(POINTER, &time_name), row), fault),
        });
    }
    require(!rows.is_empty(), POINTER, || "There are no measurements beside the times.".into())?;
    rows.sort_by(|a, b| (a.0 * direction).total_cmp(&(b.0 * direction)));
    columns.values_mut().for_each(|values| *values = rows.iter().map(|&(_, row)| values[row]).collect());
    Ok(Table { times: rows.into_iter().map(|(time, _)| time).collect(), columns })
}

fn is_time(name: &str) -> bool {
    name.eq_ignore_ascii_case("t") || name.eq_ignore_ascii_case("time")
}

fn too_many() -> String {
    format!("A table may have at most {MAX_OBSERVATIONS} cells.")
}

/// The rows that hold anything and are not comments, each with its line.
fn records(text: &str, separator: u8) -> impl Iterator<Item = (u64, Vec<String>)> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let cells = move |record: StringRecord| {
        // The reader's position is where it began to look, before any empty lines.
        let from = record.position().map_or((1, 0), |position| (position.line(), position.byte() as usize));
        let skipped = text.as_bytes()[from.1..].iter().take_while(|byte| b"\r\n".contains(byte));
        let line = from.0 + skipped.filter(|&&byte| byte == b'\n').count() as u64;
        (
            line,
            record
                .iter()
                .filter(|cell| separator != b' ' || !cell.is_empty())
                .map(String::from)
                .collect::<Vec<_>>(),
        )
    };
    let rows = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok).map(cells);
    rows.filter(|(_, cells)| cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("# "))
}

/// The columns, and the line of each row. A column with no digit in it holds remarks, and is left out.
fn read_csv(text: &str) -> Result<(Columns, Vec<u64>), String> {
    let text = text.trim_start_matches('\u{feff}');
    let is_header = |cells: &[String]| {
        cells.iter().any(|cell| is_time(cell)) && cells.iter().filter(|cell| !cell.is_empty()).count() > 1
    };
    let header_row =
        |separator| records(text, separator).take(HEADER_ROWS).position(|(_, cells)| is_header(&cells));
    let (separator, above) = SEPARATORS.into_iter().find_map(|separator| Some((separator, header_row(separator)?))).ok_or(
        "No row is a header with a column `t` and another, such as `t,x,y`. Names stand alone there, without units.",
    )?;
    let mut rows = records(text, separator).skip(above);
    let (header_line, header) = rows.next().unwrap_or_default();
    let rows: Vec<_> = rows.take(MAX_OBSERVATIONS / header.len() + 1).collect();
    if rows.len() * header.len() > MAX_OBSERVATIONS {
        return Err(too_many());
    }

    // Only a comma that cannot be a thousands mark shows that commas are decimal points.
    let cells = || rows.iter().flat_map(|(_, cells)| cells);
    let is_fraction = |cell: &String| {
        cell.split_once(',')
            .is_some_and(|(whole, part)| part.len() != 3 || whole.trim_start_matches('-') == "0")
    };
    let has_decimal_commas =
        separator != b',' && cells().any(is_fraction) && !cells().any(|cell| cell.contains('.'));

    let named = header.iter().rposition(|name| !name.is_empty()).unwrap_or(0) + 1;
    let mut columns = Columns::new();
    for name in header.iter().filter(|name| !name.is_empty()) {
        if columns.insert(name.clone(), Vec::new()).is_some() {
            return Err(format!("Line {header_line}: The column `{name:.80}` is repeated."));
        }
    }
    let has_digits = |index: usize| {
        rows.iter().flat_map(|(_, cells)| cells.get(index)).any(|cell| cell.contains(char::is_numeric))
    };
    let is_remarks: Vec<bool> =
        (0..header.len()).map(|index| !is_time(&header[index]) && !has_digits(index)).collect();
    for (line, cells) in &rows {
        let is_named = |index: usize| header.get(index).is_some_and(|name| !name.is_empty());
        if cells.len() < named
            || cells.iter().enumerate().any(|(index, cell)| !is_named(index) && !cell.is_empty())
        {
            return Err(format!(
                "Line {line}: Its cells do not match the {} names in the header on line {header_line}.",
                columns.len()
            ));
        }
        let cells = cells.iter().enumerate().filter(|&(index, _)| is_named(index));
        for ((name, values), (index, cell)) in columns.iter_mut().zip(cells) {
            if is_remarks[index] {
                continue;
            }
            values.push(number(cell, has_decimal_commas).ok_or_else(|| {
                format!("Line {line}: `{cell:.80}` under `{name:.80}` is not a number. Write it as 1234.5, or leave a gap empty.")
            })?);
        }
    }
    columns.retain(|_, values| values.len() == rows.len());
    Ok((columns, rows.iter().map(|&(line, _)| line).collect()))
}

/// A number, a gap, or neither.
fn number(cell: &str, has_decimal_commas: bool) -> Option<Option<f64>> {
    if GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell)) {
        return Some(None);
    }
    let cell = cell.replace('\u{2212}', "-");
    if has_decimal_commas { cell.replace(',', ".") } else { cell }
        .parse()
        .ok()
        .filter(|value: &f64| value.is_finite())
        .map(Some)
}
