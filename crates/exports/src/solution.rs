//! A solution as text.

use std::io::{self, Write};

use paratime_experiment::Layout;

use crate::states::NextState;

/// `variables`, `axes` and `times`, then `values` indexed `[time][variable][x][y][z]`.
pub(crate) fn write_json(
    layout: &Layout,
    mut states: impl NextState,
    out: &mut impl Write,
) -> io::Result<()> {
    write!(out, "{{\"variables\":{},\"axes\":{{", serde_json::to_string(&layout.variables)?)?;
    separated(&layout.axes, out, |axis, out| {
        write!(out, "{}:", serde_json::to_string(&axis.name)?)?;
        nested(&axis.values, &[axis.values.len()], out)
    })?;
    out.write_all(b"},\"times\":")?;
    nested(&layout.times, &[layout.times.len()], out)?;
    out.write_all(b",\"values\":[")?;
    let lengths = layout.axes.iter().map(|axis| axis.values.len());
    let shape: Vec<usize> = [layout.variables.len()].into_iter().chain(lengths).collect();
    separated(&layout.times, out, |_, out| nested(states.next_state()?, &shape, out))?;
    out.write_all(b"]}\n")
}

/// A row for each time and point: `t`, the coordinates, then the variables.
pub(crate) fn write_csv(layout: &Layout, mut states: impl NextState, out: &mut impl Write) -> io::Result<()> {
    // These names are identifiers, so none needs quoting or could pass for a formula.
    let names = layout.axes.iter().map(|axis| &axis.name).chain(&layout.variables).map(String::as_str);
    writeln!(out, "t,{}", names.collect::<Vec<_>>().join(","))?;
    let points = layout.points();
    for &time in &layout.times {
        let state = states.next_state()?;
        for point in 0..points {
            let position = layout.axes.iter().scan(points, |stride, axis| {
                *stride /= axis.values.len();
                Some(axis.values[point / *stride % axis.values.len()])
            });
            let values = state[point..].iter().step_by(points).copied();
            separated([time].into_iter().chain(position).chain(values), out, number)?;
            out.write_all(b"\n")?;
        }
    }
    Ok(())
}

fn nested<W: Write>(values: &[f64], shape: &[usize], out: &mut W) -> io::Result<()> {
    let [length, shape @ ..] = shape else { return number(values[0], out) };
    out.write_all(b"[")?;
    separated(values.chunks_exact(values.len() / length), out, |values, out| nested(values, shape, out))?;
    out.write_all(b"]")
}

fn separated<T, W: Write>(
    items: impl IntoIterator<Item = T>,
    out: &mut W,
    mut write: impl FnMut(T, &mut W) -> io::Result<()>,
) -> io::Result<()> {
    for (index, item) in items.into_iter().enumerate() {
        if index > 0 {
            out.write_all(b",")?;
        }
        write(item, out)?;
    }
    Ok(())
}

fn number(value: f64, out: &mut impl Write) -> io::Result<()> {
    out.write_all(zmij::Buffer::new().format(value).as_bytes())
}

#[cfg(test)]
mod tests {
    use paratime_experiment::Coordinates;
    use serde_json::{Value, json};

    use super::*;
    use crate::Format;

    fn layout(variables: &[&str], axes: &[(&str, &[f64])], times: &[f64]) -> Layout {
        let axis =
            |&(name, values): &(&str, &[f64])| Coordinates { name: name.into(), values: values.into() };
        let variables = variables.iter().map(ToString::to_string).collect();
        Layout { variables, axes: axes.iter().map(axis).collect(), times: times.into() }
    }

    fn grid() -> (Layout, Vec<f64>) {
        let axes: [(_, &[f64]); 2] = [("x", &[0.25, 0.75]), ("y", &[-1.0, 0.0, 1.0])];
        (layout(&["u", "v"], &axes, &[0.0, 2.0]), (0..24).map(f64::from).collect())
    }

    fn text(format: Format, layout: &Layout, values: &[f64], chunk: usize) -> io::Result<String> {
        let mut out = Vec::new();
        format.write_solution(layout, values.chunks(chunk).map(Ok), &mut out)?;
        Ok(String::from_utf8(out).unwrap())
    }

    #[test]
    fn json_nests_by_time_variable_and_axis() {
        let (layout, values) = grid();
        let read: Value = serde_json::from_str(&text(Format::Json, &layout, &values, 24).unwrap()).unwrap();
        assert_eq!(read["variables"], json!(["u", "v"]));
        assert_eq!(read["axes"], json!({"x": [0.25, 0.75], "y": [-1.0, 0.0, 1.0]}));
        assert_eq!(read["times"], json!([0.0, 2.0]));
        assert_eq!(read["values"][1][1], json!([[18.0, 19.0, 20.0], [21.0, 22.0, 23.0]]));
    }

    #[test]
    fn csv_has_a_row_for_each_time_and_point() {
        let (layout, values) = grid();
        let text = text(Format::Csv, &layout, &values, 24).unwrap();
        let rows: Vec<_> = text.lines().collect();
        assert_eq!(rows.len(), 13);
        assert_eq!(rows[..3], ["t,x,y,u,v", "0.0,0.25,-1.0,0.0,6.0", "0.0,0.25,0.0,1.0,7.0"]);
        assert_eq!(rows[10], "2.0,0.75,-1.0,15.0,21.0");
    }

    #[test]
    fn the_size_of_the_chunks_does_not_show() {
        let (layout, values) = grid();
        for format in Format::ALL {
            let whole = text(format, &layout, &values, 24).unwrap();
            assert!((1..24).all(|chunk| text(format, &layout, &values, chunk).unwrap() == whole));
        }
    }

    #[test]
    fn numbers_read_back_to_the_same_bits() {
        let values = [0.1 + 0.2, -0.0, 5e-324, f64::MAX, 1e23];
        let text = text(Format::Csv, &layout(&["y"], &[], &[0.0; 5]), &values, 2).unwrap();
        let read = text.lines().skip(1).map(|row| row[4..].parse::<f64>().unwrap().to_bits());
        assert!(read.eq(values.map(f64::to_bits)), "{text}");
    }

    #[test]
    fn a_solution_that_ends_early_is_an_error() {
        let (layout, values) = grid();
        for format in Format::ALL {
            let error = text(format, &layout, &values[..23], 5).unwrap_err();
            assert_eq!(error.kind(), io::ErrorKind::UnexpectedEof);
        }
    }
}
