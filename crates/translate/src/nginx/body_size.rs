//! `proxy-body-size`. `0` lifts nginx's own limit, which a Gateway lacks, so is left as tuning.

use portico_api::StringMap;

use super::values::{get, parse_size, replace, set};
use crate::route::{Feature, Route};

const NAME: &str = "proxy-body-size";

pub(super) fn read(route: &mut Route) -> Option<()> {
    let bytes = parse_size(get(route, NAME)?).filter(|bytes| *bytes > 0)?;
    replace(route, &[NAME], &Feature::MaxBodySize(bytes));
    Some(())
}

pub(super) fn write(bytes: u64, annotations: &mut StringMap) {
    let units = [("m", 1 << 20), ("k", 1 << 10)];
    let unit = units.into_iter().find(|(_, scale)| bytes > 0 && bytes.is_multiple_of(*scale));
    let (unit, scale) = unit.unwrap_or(("", 1));
    set(annotations, NAME, format!("{}{unit}", bytes / scale));
}
