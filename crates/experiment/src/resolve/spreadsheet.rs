//! CSV as people and spreadsheets write it.

use csv::{ReaderBuilder, StringRecord, Trim};
use indexmap::IndexMap;

use super::observations::{Columns, is_time, too_many};
use crate::limits::MAX_OBSERVATIONS;

const SEPARATORS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];

/// The header is among this many first rows.
const HEADER_ROWS: usize = 100;

const GAPS: [&str; 8] = ["", "na", "n/a", "#n/a", "nan", "null", "none", "-"];

#[derive(Default)]
struct Row {
    line: u64,
    cells: Vec<String>,
}

/// The columns, and the line of each row. A column with no digit in it holds remarks, and is left out.
pub(super) fn read(text: &str) -> Result<(Columns, Vec<u64>), String> {
    let text = text.trim_start_matches('\u{feff}');
    let (separator, above) = find_header(text).ok_or(
        "No row is a header with a column `t` and another, such as `t,x,y`. Names stand alone there, without units.",
    )?;
    let mut rows = rows(text, separator).skip(above);
    let header = rows.next().unwrap_or_default();
    let rows: Vec<Row> = rows.take(MAX_OBSERVATIONS / header.cells.len() + 1).collect();
    if rows.len() * header.cells.len() > MAX_OBSERVATIONS {
        return Err(too_many());
    }

    let cells_at = |place: usize| rows.iter().filter_map(move |row| row.cells.get(place));
    let mut places = places_by_name(&header)?;
    let (names, width) = (places.len(), places.last().map_or(0, |(_, place)| place + 1));
    places.retain(|name, &mut place| {
        is_time(name) || cells_at(place).any(|cell| cell.contains(char::is_numeric))
    });
    let has_decimal_commas =
        separator != b',' && shows_decimal_commas(places.values().flat_map(|&place| cells_at(place)));

    let mut columns: Columns = places.keys().map(|&name| (name.to_owned(), Vec::new())).collect();
    for Row { line, cells } in &rows {
        let is_stray = |(place, cell): (usize, &String)| {
            !cell.is_empty() && header.cells.get(place).is_none_or(String::is_empty)
        };
        if cells.len() < width || cells.iter().enumerate().any(is_stray) {
            return Err(format!(
                "Line {line}: Its cells do not match the {names} names in the header on line {}.",
                header.line
            ));
        }
        for ((name, values), &place) in columns.iter_mut().zip(places.values()) {
            let cell = &cells[place];
            values.push(number(cell, has_decimal_commas).ok_or_else(|| {
                format!("Line {line}: `{cell:.80}` under `{name:.80}` is not a number. Write it as 1234.5, or leave a gap empty.")
            })?);
        }
    }
    Ok((columns, rows.iter().map(|row| row.line).collect()))
}

/// The first separator with which some row is a header, and how many rows stand above that.
fn find_header(text: &str) -> Option<(u8, usize)> {
    let is_header = |Row { cells, .. }| {
        cells.iter().any(|cell| is_time(cell)) && cells.iter().filter(|cell| !cell.is_empty()).count() > 1
    };
    SEPARATORS
        .into_iter()
        .find_map(|separator| Some((separator, rows(text, separator).take(HEADER_ROWS).position(is_header)?)))
}

/// The rows that hold anything and are not comments.
fn rows(text: &str, separator: u8) -> impl Iterator<Item = Row> {
    let mut builder = ReaderBuilder::new();
    builder.delimiter(separator).has_headers(false).flexible(true).trim(Trim::All);
    let row = move |record: StringRecord| {
        // The reader's position is where it began to look, before any empty lines.
        let (line, byte) = record.position().map_or((1, 0), |at| (at.line(), at.byte() as usize));
        let skipped = text.as_bytes()[byte..].iter().take_while(|byte| b"\r\n".contains(byte));
        let line = line + skipped.filter(|&&byte| byte == b'\n').count() as u64;
        let cells = record.iter().filter(|cell| separator != b' ' || !cell.is_empty());
        Row { line, cells: cells.map(String::from).collect() }
    };
    let rows = builder.from_reader(text.as_bytes()).into_records().map_while(Result::ok).map(row);
    rows.filter(|Row { cells, .. }| cells.iter().any(|cell| !cell.is_empty()) && !cells[0].starts_with("# "))
}

fn places_by_name(header: &Row) -> Result<IndexMap<&str, usize>, String> {
    let mut places = IndexMap::new();
    for (place, name) in header.cells.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
        if places.insert(name.as_str(), place).is_some() {
            return Err(format!("Line {}: The column `{name:.80}` is repeated.", header.line));
        }
    }
    Ok(places)
}

/// Only a comma that cannot be a thousands mark shows that commas are decimal points.
fn shows_decimal_commas<'a>(mut numbers: impl Iterator<Item = &'a String> + Clone) -> bool {
    let is_fraction = |number: &String| {
        number
            .split_once(',')
            .is_some_and(|(whole, part)| part.len() != 3 || whole.trim_start_matches('-') == "0")
    };
    numbers.clone().any(is_fraction) && !numbers.any(|number| number.contains('.'))
}

/// A number, a gap, or neither.
fn number(cell: &str, has_decimal_commas: bool) -> Option<Option<f64>> {
    if GAPS.iter().any(|gap| gap.eq_ignore_ascii_case(cell)) {
        return Some(None);
    }
    let cell = cell.replace('\u{2212}', "-");
    let cell = if has_decimal_commas { cell.replace(',', ".") } else { cell };
    cell.parse().ok().filter(|value: &f64| value.is_finite()).map(Some)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_remark_has_no_say_in_what_a_comma_means() {
        let thousands = read("t;x;note\n1;1,234;cold, wet\n2;2,345;").unwrap_err();
        assert!(thousands.starts_with("Line 2: `1,234` under `x` is not a number."), "{thousands}");

        let (columns, _) = read("t;x;note\n1;1,5;Lid off.\n2;2,345;").unwrap();
        assert_eq!(columns["x"], [Some(1.5), Some(2.345)]);
        assert!(columns.keys().eq(["t", "x"]));
    }
}
