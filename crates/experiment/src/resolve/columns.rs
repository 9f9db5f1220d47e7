//! What each column of the data measures, and with what noise.

use indexmap::IndexMap;
use paratime_equations::{Evaluator, Source, System, did_you_mean};
use paratime_uncertainty::Column;

use super::observations::{self, Table};
use super::{positive, source};
use crate::SpecError;
use crate::error::{pointer_to, require};
use crate::spec::{self, NoiseLevel, Real, Reals};

/// The name under which a prior makes the noise level an unknown.
pub(super) const NOISE_SD: &str = "noise_sd";

/// An expression that may use the time and the parameters only.
pub(super) fn known(real: &Real, pointer: String, system: &mut System) -> Result<Evaluator, SpecError> {
    let (evaluator, dependence) = system.evaluator(&source(real, pointer.clone()))?;
    require(!dependence.state, &pointer, || "This expression may not use the variables.".into())
        .map(|()| evaluator)
}

/// The name that `wanted` stands for: itself, or else the only one that differs in case alone.
fn matching<'a>(wanted: &str, names: impl Iterator<Item = &'a String> + Clone) -> Option<&'a String> {
    let mut alike = names.clone().filter(|name| name.to_lowercase() == wanted.to_lowercase());
    names.into_iter().find(|&name| name == wanted).or_else(|| alike.next().filter(|_| alike.next().is_none()))
}

/// An expression with its pointer.
type Placed<'a> = (&'a Real, String);

/// The entry of `named` for each of the table's columns. Every entry must have a column.
fn by_column<'a>(
    named: &'a IndexMap<String, Real>,
    table: &Table,
    pointer: &str,
) -> Result<Vec<Option<Placed<'a>>>, SpecError> {
    let mut entries = vec![None; table.columns.len()];
    for (name, real) in named {
        let column =
            matching(name, table.columns.keys()).and_then(|column| table.columns.get_index_of(column));
        let hint = || did_you_mean(name, table.columns.keys().map(String::as_str));
        let missing = || {
            SpecError::new(
                pointer_to(pointer, name),
                format!("The data have no column `{name:.80}`.{}", hint()),
            )
        };
        entries[column.ok_or_else(missing)?] = Some((real, pointer_to(pointer, name)));
    }
    Ok(entries)
}

pub(super) fn resolve(
    given: &spec::Inference,
    problem: &spec::Problem,
    table: &Table,
    inferred_noise: Option<Evaluator>,
    system: &mut System,
) -> Result<Vec<Column>, SpecError> {
    const OBSERVE: &str = "/inference/observe";
    const NOISE: &str = "/inference/noise_sd";
    let count = table.columns.len();
    let observed = match &given.observe {
        None => vec![None; count],
        Some(Reals::Named(named)) => by_column(named, table, OBSERVE)?,
        Some(Reals::InOrder(list)) => {
            require(list.len() == count, OBSERVE, || {
                format!("The data have {count} columns beside the times.")
            })?;
            list.iter().enumerate().map(|(index, real)| Some((real, pointer_to(OBSERVE, index)))).collect()
        }
    };
    let noise = match &given.noise_sd {
        None => vec![None; count],
        Some(NoiseLevel::All(real)) => vec![Some((real, NOISE.into())); count],
        Some(NoiseLevel::PerColumn(named)) => by_column(named, table, NOISE)?,
    };

    let mut columns = Vec::new();
    for ((name, values), (observed, noise)) in table.columns.iter().zip(observed.into_iter().zip(noise)) {
        let observe = match observed {
            Some((real, pointer)) => system.evaluator(&source(real, pointer))?.0,
            None => named_quantity(name, problem, system)?,
        };
        let noise_sd = match (&inferred_noise, noise) {
            (Some(inferred), _) => inferred.clone(),
            (None, Some((real, pointer))) => {
                if let &Real::Number(sd) = real {
                    positive(sd, &pointer)?;
                }
                known(real, pointer, system)?
            }
            (None, None) => {
                return Err(SpecError::new(
                    NOISE,
                    format!("Give the noise level of `{name:.80}`, or a prior for `{NOISE_SD}`."),
                ));
            }
        };
        columns.push(Column { values: values.clone(), observe, noise_sd });
    }
    Ok(columns)
}

/// What a column measures by its name alone: a variable, a definition, or an expression of them.
fn named_quantity(
    name: &String,
    problem: &spec::Problem,
    system: &mut System,
) -> Result<Evaluator, SpecError> {
    let text = matching(name, problem.equations.keys().chain(problem.definitions.keys())).unwrap_or(name);
    let why = match system.evaluator(&Source::new(text, "")) {
        Ok((evaluator, dependence)) if dependence.state => return Ok(evaluator),
        Ok(_) => String::new(),
        Err(error) => error.message + " ",
    };
    let detail = format!(
        "The column `{name:.80}` measures nothing that is known. {why}Say in `observe` what it is, or remove it."
    );
    Err(SpecError::new(observations::POINTER, detail))
}
