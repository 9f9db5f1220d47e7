//! Boundary conditions as the user states them, and the check that each field has those that its
//! derivatives need.

use crate::ghost::{GhostRule, Wall};
use crate::term::Field;
use crate::{Error, Leaf, NodeId, Scope, Source};

/// One end of an axis.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Side {
    /// The index of the axis in the grid.
    pub axis: usize,
    /// Whether this is the high end.
    pub high: bool,
}

/// What holds at a wall. `E` is an expression of time and position.
#[derive(Debug, Clone)]
pub enum Condition<E> {
    /// The sum of the field's value and its first three outward derivatives, so weighted, is `E`.
    Linear([f64; 4], E),
    /// Points past the wall have the value `E`, at their own position.
    Ghost(E),
    /// Points past the wall continue the field in a straight line.
    Outflow,
}

/// The conditions on one side, with a label for errors.
#[derive(Debug, Clone)]
pub struct SideConditions<'a> {
    /// Which side.
    pub side: Side,
    /// One condition, or two for a third or fourth derivative.
    pub conditions: Vec<Condition<Source<'a>>>,
    /// The label that errors carry.
    pub place: String,
}

/// The conditions on one field.
#[derive(Debug, Clone, Default)]
pub struct Boundary<'a> {
    /// The sides that have conditions.
    pub sides: Vec<SideConditions<'a>>,
    /// The label that an error about a missing condition carries.
    pub place: String,
}

/// What the equations ask of one field.
pub(crate) struct Demand<'a> {
    pub(crate) field: Field,
    pub(crate) name: &'a str,
    pub(crate) orders: [u8; 3],
    pub(crate) radius: [usize; 3],
}

impl Boundary<'_> {
    /// The formulas for the field's held and ghost points, on every side.
    pub(crate) fn rules(&self, scope: &mut Scope, demand: &Demand) -> Result<Vec<GhostRule>, Error> {
        let mut rules = Vec::new();
        for (index, axis) in scope.grid.axes.clone().iter().enumerate() {
            let (order, layers) = (demand.orders[index], demand.radius[index]);
            let fewest = if layers == 0 { 0 } else { 2 * layers + 1 };
            if axis.points < fewest {
                let (name, along) = (demand.name, axis.name);
                let message =
                    format!("The stencil of `{name}` needs at least {fewest} points along {along}.");
                return Err(Error::new(&self.place, message));
            }
            for high in [false, true] {
                let side = Side { axis: index, high };
                let wall = Wall { field: demand.field, axis, side, layers };
                let given = self.sides.iter().find(|given| given.side == side);
                match given {
                    _ if axis.periodic => rules.extend(wall.periodic(&mut scope.graph)),
                    Some(given) => rules.extend(given.rules(scope, &wall, demand.name, order)?),
                    None if order == 0 => {}
                    None if matches!(demand.field, Field::Fixed(_)) => {
                        rules.extend(wall.outflow(&mut scope.graph))
                    }
                    None => {
                        let (name, along, sign) = (demand.name, axis.name, if high { '+' } else { '-' });
                        let message = format!(
                            "`{name}` is differentiated along {along}, so it needs a boundary condition on \
                             `{along}{sign}` (or `all`). Use \"outflow\" where nothing is prescribed."
                        );
                        return Err(Error::new(&self.place, message));
                    }
                }
            }
        }
        Ok(rules)
    }
}

impl SideConditions<'_> {
    fn rules(&self, scope: &mut Scope, wall: &Wall, name: &str, order: u8) -> Result<Vec<GhostRule>, Error> {
        let fault = |message: String| Error::new(&self.place, message);
        let along = wall.axis.name;
        let mut linear = Vec::new();
        for condition in &self.conditions {
            match (condition, self.conditions.len()) {
                (Condition::Linear(weights, source), _) => {
                    linear.push((*weights, datum(scope, source, wall.field)?))
                }
                (Condition::Outflow, 1) => return Ok(wall.outflow(&mut scope.graph)),
                (Condition::Ghost(source), 1) => {
                    let value = datum(scope, source, wall.field)?;
                    return Ok(wall.prescribed(&mut scope.graph, value));
                }
                _ => {
                    return Err(fault(
                        "`ghost` and `outflow` set every outer point, so they stand alone.".into(),
                    ));
                }
            }
        }
        let needed = match order {
            0..=2 => 1,
            3 | 4 => 2,
            _ => return Err(fault(format!("Derivatives above the fourth need {along} to be periodic."))),
        };
        if linear.len() != needed {
            let count = if needed == 1 { "one condition" } else { "a list of two conditions" };
            return Err(fault(format!(
                "The highest derivative of `{name}` along {along} has order {order}, so each side takes {count}."
            )));
        }
        let highest = if needed == 1 { 1 } else { 3 };
        if linear.iter().any(|(weights, _)| weights[highest + 1..].iter().any(|&weight| weight != 0.0)) {
            return Err(fault(format!(
                "A second or third derivative can be set only if `{name}` has a third or fourth along {along}."
            )));
        }
        wall.linear(&mut scope.graph, &linear)
            .ok_or_else(|| fault(format!("These conditions do not determine `{name}` at the wall.")))
    }
}

fn datum(scope: &mut Scope, source: &Source, field: Field) -> Result<NodeId, Error> {
    let node = scope.resolve_known(source)?;
    if scope.graph.leaves(&[node]).any(|leaf| matches!(leaf, Leaf::Fixed(..))) {
        return Err(source.error("A boundary condition may use time and position, but no fixed field."));
    }
    if matches!(field, Field::Fixed(_)) && scope.graph.dependence(node).time {
        return Err(source.error("A fixed field's boundary condition may not use the time."));
    }
    Ok(node)
}
