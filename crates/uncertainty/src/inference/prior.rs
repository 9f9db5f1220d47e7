use libm::{exp, log, log1p};

/// What is believed of an unknown before the data.
///
/// Chains move in a coordinate that has no bounds and, under the prior, a spread of about 1.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Prior {
    /// Normal.
    Normal {
        /// The mean.
        mean: f64,
        /// The standard deviation.
        sd: f64,
    },
    /// Its logarithm is normal.
    LogNormal {
        /// The median.
        median: f64,
        /// The standard deviation of the logarithm.
        sigma: f64,
    },
    /// Uniform.
    Uniform {
        /// The lowest value.
        low: f64,
        /// The highest value.
        high: f64,
    },
}

impl Prior {
    /// The value in the middle.
    pub fn median(self) -> f64 {
        self.value(0.0)
    }

    pub(super) fn value(self, coordinate: f64) -> f64 {
        match self {
            Self::Normal { mean, sd } => mean + sd * coordinate,
            Self::LogNormal { median, sigma } => median * exp(sigma * coordinate),
            Self::Uniform { low, high } => low + (high - low) / (1.0 + exp(-coordinate)),
        }
    }

    /// It is not finite for a value that the prior rules out.
    pub(super) fn coordinate(self, value: f64) -> f64 {
        match self {
            Self::Normal { mean, sd } => (value - mean) / sd,
            Self::LogNormal { median, sigma } => log(value / median) / sigma,
            Self::Uniform { low, high } => log((value - low) / (high - value)),
        }
    }

    /// The logarithm of the coordinate's density, less a constant.
    pub(super) fn log_density(self, coordinate: f64) -> f64 {
        match self {
            Self::Normal { .. } | Self::LogNormal { .. } => -0.5 * coordinate * coordinate,
            Self::Uniform { .. } => -coordinate.abs() - 2.0 * log1p(exp(-coordinate.abs())),
        }
    }
}
