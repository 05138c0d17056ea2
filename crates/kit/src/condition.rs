use k8s_openapi::apimachinery::pkg::apis::meta::v1::{Condition, Time};

/// Sets the condition of one type in `conditions`, and leaves the others. Its time moves only when its
/// status does, so a status that has not changed compares equal and costs no write. `holds` is a
/// `bool`, or `None` for "Unknown".
///
/// ```
/// let mut conditions = Vec::new();
/// portico_kit::set_condition(&mut conditions, "Ready", false, "Starting", "", 1);
/// let since = conditions[0].last_transition_time.clone();
/// portico_kit::set_condition(&mut conditions, "Ready", false, "Conflict", "the Service is not ours", 2);
/// assert_eq!((conditions.len(), &conditions[0].last_transition_time), (1, &since));
/// ```
pub fn set_condition(
    conditions: &mut Vec<Condition>,
    type_: &str,
    holds: impl Into<Option<bool>>,
    reason: &str,
    message: &str,
    generation: i64,
) {
    let now = jiff::Timestamp::now();
    let mut new = Condition {
        type_: type_.to_owned(),
        status: holds.into().map_or("Unknown", |holds| if holds { "True" } else { "False" }).to_owned(),
        reason: reason.to_owned(),
        message: message.to_owned(),
        observed_generation: Some(generation),
        // The server keeps whole seconds.
        last_transition_time: Time(jiff::Timestamp::from_second(now.as_second()).unwrap_or(now)),
    };
    match conditions.iter_mut().find(|old| old.type_ == type_) {
        Some(old) => {
            if old.status == new.status {
                new.last_transition_time = old.last_transition_time.clone();
            }
            *old = new;
        }
        None => conditions.push(new),
    }
}
