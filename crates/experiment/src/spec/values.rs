//! Values that may be written in several forms. Each reads itself by the JSON type that it finds,
//! since serde's untagged enums would lose the place and the cause of an error.

use std::fmt;

use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer, StrDeserializer};
use serde::de::{self, MapAccess, SeqAccess, Unexpected, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use utoipa::ToSchema;

use super::Condition;

/// A number, or an expression as text.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Real {
    /// A number.
    Number(f64),
    /// An expression.
    Expression(String),
}

/// A value at every point: one expression, a nested array indexed [x][y][z], or a draw from `seed`.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Field {
    /// A number, or an expression of the position.
    Formula(Real),
    /// An entry for each point along the next axis.
    #[schema(no_recursion)]
    Array(Vec<Field>),
    /// An independent draw at each point.
    Random(Box<Draw>),
}

/// A distribution.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Draw {
    /// Uniform between a low and a high value.
    #[schema(value_type = Vec<Real>)]
    Uniform([Real; 2]),
    /// Normal, with a mean and a standard deviation.
    #[schema(value_type = Vec<Real>)]
    Normal([Real; 2]),
}

/// A number of equal slices, or the times of their boundaries from the start to the end.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Slices {
    /// Equal slices.
    Count(usize),
    /// The boundaries.
    Boundaries(Vec<Real>),
}

/// One condition, or the list of two that a third or fourth derivative needs.
#[derive(Debug, Clone, PartialEq, Serialize, ToSchema)]
#[serde(untagged)]
pub enum Conditions {
    /// One condition.
    One(Condition),
    /// A list.
    Several(Vec<Condition>),
}

/// How a type is made from each JSON type that it takes.
trait Forms: Sized {
    const EXPECTED: &'static str;

    fn number<E: de::Error>(number: f64) -> Result<Self, E> {
        Err(E::invalid_type(Unexpected::Float(number), &Self::EXPECTED))
    }

    fn text<E: de::Error>(text: &str) -> Result<Self, E> {
        Err(E::invalid_type(Unexpected::Str(text), &Self::EXPECTED))
    }

    fn list<'de, D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::invalid_type(Unexpected::Seq, &Self::EXPECTED))
    }

    fn object<'de, D: Deserializer<'de>>(_: D) -> Result<Self, D::Error> {
        Err(de::Error::invalid_type(Unexpected::Map, &Self::EXPECTED))
    }
}

impl Forms for Real {
    const EXPECTED: &'static str = "a number or an expression";

    fn number<E>(number: f64) -> Result<Self, E> {
        Ok(Self::Number(number))
    }

    fn text<E>(text: &str) -> Result<Self, E> {
        Ok(Self::Expression(text.to_owned()))
    }
}

impl Forms for Field {
    const EXPECTED: &'static str = "a number, an expression, an array or a distribution";

    fn number<E: de::Error>(number: f64) -> Result<Self, E> {
        Real::number(number).map(Self::Formula)
    }

    fn text<E: de::Error>(text: &str) -> Result<Self, E> {
        Real::text(text).map(Self::Formula)
    }

    fn list<'de, D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Vec::deserialize(list).map(Self::Array)
    }

    fn object<'de, D: Deserializer<'de>>(object: D) -> Result<Self, D::Error> {
        Box::deserialize(object).map(Self::Random)
    }
}

impl Forms for Slices {
    const EXPECTED: &'static str = "a count or a list of times";

    fn number<E: de::Error>(number: f64) -> Result<Self, E> {
        if number >= 0.0 && number.fract() == 0.0 {
            return Ok(Self::Count(number as usize));
        }
        Err(E::invalid_value(Unexpected::Float(number), &Self::EXPECTED))
    }

    fn list<'de, D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Vec::deserialize(list).map(Self::Boundaries)
    }
}

impl Forms for Conditions {
    const EXPECTED: &'static str = "a condition, such as {\"value\": 0} or \"outflow\"";

    fn text<E: de::Error>(text: &str) -> Result<Self, E> {
        Condition::deserialize(StrDeserializer::new(&text.to_lowercase())).map(Self::One)
    }

    fn list<'de, D: Deserializer<'de>>(list: D) -> Result<Self, D::Error> {
        Vec::deserialize(list).map(Self::Several)
    }

    fn object<'de, D: Deserializer<'de>>(object: D) -> Result<Self, D::Error> {
        Condition::deserialize(object).map(Self::One)
    }
}

struct ByForm<T>(std::marker::PhantomData<T>);

impl<'de, T: Forms> Visitor<'de> for ByForm<T> {
    type Value = T;

    fn expecting(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(T::EXPECTED)
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Result<T, E> {
        T::number(number as f64)
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Result<T, E> {
        T::number(number as f64)
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Result<T, E> {
        T::number(number)
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<T, E> {
        T::text(text)
    }

    fn visit_seq<A: SeqAccess<'de>>(self, items: A) -> Result<T, A::Error> {
        T::list(SeqAccessDeserializer::new(items))
    }

    /// Every object form has one key, and serde would ignore any after the first.
    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<T, A::Error> {
        let value = T::object(MapAccessDeserializer::new(&mut entries))?;
        match entries.next_key::<String>()? {
            Some(extra) => {
                Err(de::Error::custom(format_args!("This takes one key, but `{extra}` is a second.")))
            }
            None => Ok(value),
        }
    }
}

macro_rules! deserialize_by_form {
    ($($name:ty),*) => {$(
        impl<'de> Deserialize<'de> for $name {
            fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
                deserializer.deserialize_any(ByForm(std::marker::PhantomData))
            }
        }
    )*};
}

deserialize_by_form!(Real, Field, Slices, Conditions);
