//! A whole problem, resolved.

use std::sync::OnceLock;

use crate::boundary::Demand;
use crate::ordering::in_order_of_use;
use crate::term::{Field, Orders, Term};
use crate::{
    Boundary, Declaration, Dependence, Error, Evaluator, GhostRule, Graph, Grid, Leaf, Linearised, NodeId,
    Scope, Source,
};

/// A problem as the user states it, apart from its parameters.
#[derive(Debug, Clone, Default)]
pub struct Equations<'a> {
    /// The grid, with no axes for an ODE.
    pub grid: Grid,
    /// The label that errors about the grid carry.
    pub grid_place: String,
    /// Each variable with its time derivative, in the order of the state.
    pub derivatives: Vec<Declaration<'a>>,
    /// Each variable's boundary conditions. An ODE needs none.
    pub boundaries: Vec<Boundary<'a>>,
    /// Named sub-expressions.
    pub definitions: Vec<Declaration<'a>>,
    /// Data on the grid that does not change.
    pub fixed: Vec<FixedField<'a>>,
}

/// Named data on the grid, such as a measured bathymetry. [`System::supply_fixed`] gives its values.
#[derive(Debug, Clone)]
pub struct FixedField<'a> {
    /// The name that expressions use.
    pub name: &'a str,
    /// The label that errors carry.
    pub place: String,
    /// How it continues past the walls. Without a condition, it continues in a straight line.
    pub boundary: Boundary<'a>,
}

/// A system of ODEs, or a PDE made into one by finite differences.
///
/// Its state holds the variables one after another, each at every point of the grid.
#[derive(Debug)]
pub struct System {
    scope: Scope,
    variables: Vec<String>,
    derivatives: Vec<NodeId>,
    ghost_rules: Vec<Vec<GhostRule>>,
    fixed_rules: Vec<Vec<GhostRule>>,
    fixed_values: Vec<Vec<f64>>,
    radius: [usize; 3],
    /// It takes as long to find as to compile, and checking a spec, planning it and solving it all need it.
    pub(crate) linearised: OnceLock<Option<Box<Linearised>>>,
}

/// The faults of one problem are reported together, up to this many.
const MOST_ERRORS: usize = 20;

impl Scope {
    /// Resolves the equations against this scope's parameters.
    pub fn into_system(mut self, equations: Equations) -> Result<System, Vec<Error>> {
        self.grid = equations.grid.clone();
        self.declare_all(&equations).map_err(|error| vec![error])?;
        let terms = gather(equations.derivatives.iter().map(|equation| self.resolve(&equation.source)))?;
        let derivatives: Vec<NodeId> = terms.iter().map(|term| term.node).collect();
        let mut orders = Orders::default();
        terms.iter().for_each(|term| orders.include(&term.orders));

        let leaves: Vec<Leaf> = self.graph.leaves(&derivatives).collect();
        let variables = equations.derivatives.iter().zip(&equations.boundaries).enumerate();
        let variables =
            variables.map(|(i, (variable, boundary))| (Field::Variable(i), variable.name, boundary));
        let fixed = equations.fixed.iter().enumerate().map(|(i, f)| (Field::Fixed(i), f.name, &f.boundary));
        let mut radius = [0; 3];
        let mut ghost_rules = gather(variables.chain(fixed).map(|(field, name, boundary)| {
            let orders = orders.0.get(&field).copied().unwrap_or_default();
            let demand = Demand { field, name, orders, radius: radius_of(field, &leaves) };
            radius = std::array::from_fn(|axis| radius[axis].max(demand.radius[axis]));
            boundary.rules(&mut self, &demand)
        }))?;
        let fixed_rules = ghost_rules.split_off(ghost_rules.len() - equations.fixed.len());

        Ok(System {
            scope: self,
            variables: equations.derivatives.iter().map(|variable| variable.name.to_owned()).collect(),
            derivatives,
            ghost_rules,
            fixed_rules,
            fixed_values: Vec::new(),
            radius,
            linearised: OnceLock::new(),
        })
    }

    fn declare_all(&mut self, equations: &Equations) -> Result<(), Error> {
        let on_grid = !equations.grid.axes.is_empty();
        let field_term = |graph: &mut Graph, field: Field| Term {
            node: graph.leaf(field.at([0; 3])),
            orders: Orders(on_grid.then_some((field, [0; 3])).into_iter().collect()),
        };
        for (index, axis) in equations.grid.axes.iter().enumerate() {
            let position = self.graph.leaf(Leaf::Position(index, 0));
            self.declare(axis.name, position.into(), "an axis of the grid", &equations.grid_place)?;
        }
        for (index, variable) in equations.derivatives.iter().enumerate() {
            let term = field_term(&mut self.graph, Field::Variable(index));
            self.declare(variable.name, term, "a variable", &variable.source.place)?;
        }
        for (index, field) in equations.fixed.iter().enumerate() {
            let term = field_term(&mut self.graph, Field::Fixed(index));
            self.declare(field.name, term, "a fixed field", &field.place)?;
        }
        for (definition, postfix) in in_order_of_use(&equations.definitions)? {
            let term = self.resolve_postfix(&definition.source, &postfix)?;
            self.declare(definition.name, term, "a definition", &definition.source.place)?;
        }
        Ok(())
    }
}

fn gather<T>(results: impl Iterator<Item = Result<T, Error>>) -> Result<Vec<T>, Vec<Error>> {
    let (mut values, mut errors) = (Vec::new(), Vec::new());
    for result in results {
        match result {
            Ok(value) => values.push(value),
            Err(error) => errors.push(error),
        }
        if errors.len() == MOST_ERRORS {
            break;
        }
    }
    if errors.is_empty() { Ok(values) } else { Err(errors) }
}

fn radius_of(field: Field, leaves: &[Leaf]) -> [usize; 3] {
    leaves.iter().fold([0; 3], |radius, &leaf| match leaf {
        Leaf::Variable(_, offset) | Leaf::Fixed(_, offset) if field.at(offset) == leaf => {
            std::array::from_fn(|axis| radius[axis].max(offset[axis].unsigned_abs().into()))
        }
        _ => radius,
    })
}

impl System {
    /// An ODE system whose variables have no names.
    pub(crate) fn of_unknowns(graph: Graph, derivatives: Vec<NodeId>) -> Self {
        let mut scope = Scope::default();
        scope.graph = graph;
        let (ghost_rules, fixed_rules, fixed_values, radius, linearised) = Default::default();
        let variables = vec![String::new(); derivatives.len()];
        Self { scope, variables, derivatives, ghost_rules, fixed_rules, fixed_values, radius, linearised }
    }

    /// The graph that holds every expression.
    pub fn graph(&self) -> &Graph {
        &self.scope.graph
    }

    pub(crate) fn graph_mut(&mut self) -> &mut Graph {
        &mut self.scope.graph
    }

    /// The grid, with no axes for an ODE.
    pub fn grid(&self) -> &Grid {
        &self.scope.grid
    }

    /// The variables' names, in the order of the state.
    pub fn variables(&self) -> &[String] {
        &self.variables
    }

    /// The length of the state.
    pub fn unknowns(&self) -> usize {
        self.variables.len() * self.grid().points()
    }

    /// Each variable's time derivative.
    pub fn derivatives(&self) -> &[NodeId] {
        &self.derivatives
    }

    /// For each variable on a grid, the formulas for its held and ghost points.
    pub fn ghost_rules(&self) -> &[Vec<GhostRule>] {
        &self.ghost_rules
    }

    /// Each fixed field's values, and the formulas for its ghost points.
    pub fn fixed(&self) -> impl Iterator<Item = (&[f64], &[GhostRule])> {
        (0..self.fixed_values.len()).map(|index| self.fixed_field(index))
    }

    pub(crate) fn fixed_field(&self, index: usize) -> (&[f64], &[GhostRule]) {
        (&self.fixed_values[index], &self.fixed_rules[index])
    }

    /// Gives the next fixed field its value at every point. All need theirs before a solve.
    pub fn supply_fixed(&mut self, values: Vec<f64>) {
        assert_eq!(values.len(), self.grid().points(), "a fixed field has one value for each point");
        self.fixed_values.push(values);
    }

    /// How many points past the grid the equations read, along each axis.
    pub fn radius(&self) -> [usize; 3] {
        self.radius
    }

    /// Whether the equations or the boundary conditions mention the time.
    pub fn depends_on_time(&self) -> bool {
        self.roots().into_iter().any(|node| self.graph().dependence(node).time)
    }

    /// The equations and the boundary conditions.
    pub(crate) fn roots(&self) -> Vec<NodeId> {
        let rules = self.ghost_rules.iter().flatten().map(|rule| rule.value);
        self.derivatives.iter().copied().chain(rules).collect()
    }

    /// The unknowns that a boundary condition holds, in order. Their derivatives count as zero.
    pub fn held(&self) -> Vec<usize> {
        let (grid, mut held) = (self.grid(), Vec::new());
        for (variable, rules) in self.ghost_rules.iter().enumerate() {
            let walls = rules.iter().filter(|rule| rule.layer == 0);
            let walls: Vec<_> = walls.map(|rule| (rule.side.axis, rule.edge_and_target(grid)[0])).collect();
            let is_held = |&point: &usize| {
                walls.iter().any(|&(axis, edge)| grid.indices(point)[axis].cast_signed() == edge)
            };
            held.extend((0..grid.points()).filter(is_held).map(|point| variable * grid.points() + point));
        }
        held
    }

    /// The value of an expression that must be a finite constant.
    pub fn constant(&mut self, source: &Source) -> Result<f64, Error> {
        self.scope.constant(source)
    }

    /// Prepares any expression of the problem's names to be evaluated, and says what it depends on.
    pub fn evaluator(&mut self, source: &Source) -> Result<(Evaluator, Dependence), Error> {
        let node = self.scope.resolve(source)?.node;
        Ok((Evaluator::new(self.graph(), node), self.graph().dependence(node)))
    }

    /// Appends an expression's finite value at every point, at `time`.
    ///
    /// Each operation at each point is taken from `budget`, and the expression is refused if that
    /// would run out.
    pub fn sample(
        &mut self,
        source: &Source,
        time: f64,
        budget: &mut usize,
        values: &mut Vec<f64>,
    ) -> Result<(), Error> {
        let node = self.scope.resolve_known(source)?;
        for leaf in self.graph().leaves(&[node]) {
            match leaf {
                Leaf::Fixed(index, _) if index >= self.fixed_values.len() => {
                    return Err(source.error("A fixed field may use only the fixed fields before it."));
                }
                Leaf::Fixed(_, offset) if offset != [0; 3] => {
                    return Err(source.error("A fixed field can be differentiated in the equations only."));
                }
                _ => {}
            }
        }
        let (grid, mut evaluator) = (self.grid(), Evaluator::new(self.graph(), node));
        *budget = budget
            .checked_sub(evaluator.operations() * grid.points())
            .ok_or_else(|| source.error("This expression is too long to evaluate on a grid of this size."))?;
        for point in 0..grid.points() {
            let indices = grid.indices(point);
            let value = evaluator.evaluate(|leaf| match leaf {
                Leaf::Time => time,
                Leaf::Position(axis, halves) => grid.axes[axis].position(indices[axis].cast_signed(), halves),
                Leaf::Fixed(index, _) => self.fixed_values[index][point],
                Leaf::Variable(..) | Leaf::Parameter(_) => f64::NAN,
            });
            if !value.is_finite() {
                let at = if grid.axes.is_empty() {
                    String::new()
                } else {
                    format!(" at {}", grid.describe(point))
                };
                return Err(source.error(format!("This must be finite, but it is {value}{at}.")));
            }
            values.push(value);
        }
        Ok(())
    }
}
