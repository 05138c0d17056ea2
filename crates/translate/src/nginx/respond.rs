//! Fixed answers.

use portico_api::StringMap;

use super::{addresses, values::PREFIX};

/// A refusal needs no snippet, which most controllers have turned off.
pub(super) fn write(code: u16, annotations: &mut StringMap) {
    if code == 403 {
        return addresses::deny_everyone(annotations);
    }
    let snippet = annotations.entry([PREFIX, "configuration-snippet"].concat()).or_default();
    *snippet = format!("{snippet}return {code};\n");
}
