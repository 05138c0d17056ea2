//! The marks that every adopted object gets, which would bury the changes that matter.

use portico_api::EXPOSURE_LABEL;
use portico_plan::Change;
use portico_translate::annotations::ADOPTED_ANNOTATION;
use serde_json::Value;

const MAX_NAMED: usize = 5;

/// Takes the marks out of each change that adopts an object, and drops one that does no more. Names those objects.
pub(super) fn fold(changes: &mut Vec<Change>) -> Vec<String> {
    let has_label = |side: &Value| !side["metadata"]["labels"][EXPOSURE_LABEL].is_null();
    let mut adopted = Vec::new();
    for change in changes
        .iter_mut()
        .filter(|change| !change.before.is_null() && !has_label(&change.before) && has_label(&change.after))
    {
        adopted.push(format!("{} {}", change.kind, change.key));
        unmark(&mut change.before);
        unmark(&mut change.after);
    }
    changes.retain(|change| change.before != change.after);
    adopted
}

fn unmark(side: &mut Value) {
    let Some(metadata) = side.get_mut("metadata").and_then(Value::as_object_mut) else { return };
    metadata.get_mut("labels").and_then(Value::as_object_mut).map(|labels| labels.remove(EXPOSURE_LABEL));
    let annotations = metadata.get_mut("annotations").and_then(Value::as_object_mut);
    annotations.map(|annotations| annotations.remove(ADOPTED_ANNOTATION));
    let is_empty = |part: &Value| {
        part.as_object().is_some_and(serde_json::Map::is_empty) || part.as_array().is_some_and(Vec::is_empty)
    };
    metadata.retain(|_, part| !part.is_null() && !is_empty(part));
    if metadata.is_empty() {
        side.as_object_mut().map(|side| side.remove("metadata"));
    }
}

pub(super) fn summary(adopted: &[String]) -> Option<String> {
    let more =
        adopted.len().checked_sub(MAX_NAMED).filter(|more| *more > 0).map(|more| format!("and {more} more"));
    let names: Vec<_> = adopted.iter().take(MAX_NAMED).cloned().chain(more).collect();
    (!adopted.is_empty()).then(|| {
        format!(
            "# Adopted, with the label {EXPOSURE_LABEL} and the annotation {ADOPTED_ANNOTATION}: {}\n",
            names.join(", ")
        )
    })
}
