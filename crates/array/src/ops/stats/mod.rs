//! Statistics beyond the plain reductions: quantiles, weighted means, covariances, histograms and
//! interpolation. All are composed of other operators, and get their gradients from those.

mod covariance;
mod hawkes;
mod histogram;
mod interp;
mod quantile;

pub use covariance::{average_and_total, corrcoef_unwidened, cov_unwidened};
pub use hawkes::{Events, Hawkes};
pub use histogram::{Bins, Histogram};
pub use quantile::{QuantileMethod, quantiles_in};
