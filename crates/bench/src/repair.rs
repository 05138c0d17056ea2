//! How long an edit to a Service survives.

use std::{
    collections::BTreeMap,
    thread::sleep,
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::{
    stage::{self, Metadata, Stage},
    wire::MERGE,
    workload::{self, NAMESPACE},
};

const EDIT: &str = r#"{"spec":{"selector":{"app":"edited"}}}"#;
/// Keeps what is left of one repair out of the next one's time.
const PAUSE: Duration = Duration::from_millis(20);

#[derive(Deserialize)]
struct Event {
    object: Service,
}

#[derive(Deserialize)]
struct Service {
    metadata: Metadata,
    spec: Spec,
}

#[derive(Deserialize)]
struct Spec {
    selector: BTreeMap<String, String>,
}

/// Milliseconds from sending an edit.
pub(crate) struct Repair {
    /// Until the server answered it: what one write costs, with no operator in the way.
    pub(crate) edited: f64,
    /// Until a watch showed it undone.
    pub(crate) undone: f64,
}

/// Times `edits` edits. Each goes to another of the `size`
/// Services, since an operator may rightly slow down when one object is edited again and again.
pub(crate) fn latencies(stage: &Stage, size: usize, edits: usize) -> Result<Vec<Repair>> {
    let (services, edits) = (workload::core(NAMESPACE, "services"), edits.min(size));
    let mut editor = stage.server.connect()?;
    let watch = format!("{services}?watch=true&resourceVersion={}", stage::revision(&mut editor)?);
    let mut events = stage.server.connect()?.watch(&watch)?;
    let repair = |edit: usize| {
        let name = workload::name(edit * size / edits);
        sleep(PAUSE);
        let sent = Instant::now();
        editor.send("PATCH", &format!("{services}/{name}"), MERGE, EDIT)?;
        let edited = sent.elapsed().as_secs_f64() * 1000.0;
        for awaited in ["edited", &name] {
            loop {
                let Event { object } =
                    events.receive().with_context(|| format!("{name} was not repaired"))?;
                if object.metadata.name == name
                    && object.spec.selector.get("app").is_some_and(|app| app == awaited)
                {
                    break;
                }
            }
        }
        Ok(Repair { edited, undone: sent.elapsed().as_secs_f64() * 1000.0 })
    };
    (0..edits).map(repair).collect()
}
