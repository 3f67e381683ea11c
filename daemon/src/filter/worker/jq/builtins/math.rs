//! Builtins over numbers.

use super::Builtin;
use crate::filter::worker::jq::value::{Result, Value};

macro_rules! of_one_double {
    ($($name:literal => $function:expr,)*) => { [$(builtin!($name, |input| input.float().map($function))),*] };
}

pub fn all() -> Vec<Builtin> {
    let mut all = vec![
        builtin!("nan", |_| Ok(f64::NAN)),
        builtin!("infinite", |_| Ok(f64::INFINITY)),
        builtin!("isnan", |input| Ok(input.is_nan())),
        builtin!("isinfinite", |input| Ok(input.float().is_ok_and(f64::is_infinite))),
        builtin!("isnormal", |input| Ok(input.float().is_ok_and(f64::is_normal))),
        builtin!("floor", |input| rounded(input, f64::floor)),
        builtin!("ceil", |input| rounded(input, f64::ceil)),
        builtin!("round", |input| rounded(input, f64::round)),
        builtin!("trunc", |input| rounded(input, f64::trunc)),
        builtin!("rint", |input| rounded(input, f64::round_ties_even)),
        builtin!("abs", |input| if input < Value::from(0usize) { -input } else { Ok(input) }),
        builtin!("frexp", |input| input.float().map(libm::frexp).map(|(fraction, power)| pair(fraction, power))),
        builtin!("modf", |input| input.float().map(|number| pair(number.fract(), number.trunc()))),
        builtin!("lgamma_r", |input| input.float().map(libm::lgamma_r).map(|(log, sign)| pair(log, sign))),
        builtin!("_binary", |_, name, x, y| binary(&name, x.float()?, y.float()?)),
    ];
    all.extend(of_one_double! {
        "acos" => f64::acos, "acosh" => libm::acosh, "asin" => f64::asin, "asinh" => libm::asinh,
        "atan" => f64::atan, "atanh" => libm::atanh, "cbrt" => f64::cbrt, "cos" => f64::cos, "cosh" => f64::cosh,
        "erf" => libm::erf, "erfc" => libm::erfc, "exp" => f64::exp, "exp10" => |power| 10f64.powf(power),
        "exp2" => f64::exp2, "expm1" => f64::exp_m1, "fabs" => f64::abs, "j0" => libm::j0, "j1" => libm::j1,
        "lgamma" => libm::lgamma, "log" => f64::ln, "log10" => f64::log10, "log1p" => f64::ln_1p,
        "log2" => f64::log2, "logb" => |number| number.abs().log2().floor(), "sin" => f64::sin, "sinh" => f64::sinh,
        "sqrt" => f64::sqrt, "tan" => f64::tan, "tanh" => f64::tanh, "tgamma" => libm::tgamma, "y0" => libm::y0,
        "y1" => libm::y1,
    });
    all
}

fn rounded(input: Value, round: fn(f64) -> f64) -> Result {
    if input.number()?.is_exact_integer() { Ok(input) } else { Ok(round(input.float()?).into()) }
}

fn pair(first: f64, second: impl Into<f64>) -> Vec<Value> {
    vec![first.into(), second.into().into()]
}

fn binary(name: &Value, x: f64, y: f64) -> Result<f64> {
    Ok(match name.text()? {
        "atan2" => x.atan2(y),
        "copysign" => x.copysign(y),
        "fdim" => libm::fdim(x, y),
        "fmax" => x.max(y),
        "fmin" => x.min(y),
        "fmod" => x % y,
        "hypot" => x.hypot(y),
        "ldexp" => libm::ldexp(x, y as i32),
        "nextafter" => libm::nextafter(x, y),
        "pow" => x.powf(y),
        "remainder" => libm::remainder(x, y),
        _ => return Err(name.is_not("a function of two numbers")),
    })
}
