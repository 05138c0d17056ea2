//! What a run stored for one Exposure, to prove that the floor and Portico do the same work.

use anyhow::{Result, ensure};
use serde_json::Value;

use crate::{
    stage::Stage,
    workload::{self, NAMESPACE},
};

/// Fields whose values differ between any two runs, or tell only who wrote.
const INCIDENTAL: [&str; 8] = [
    "uid",
    "resourceVersion",
    "creationTimestamp",
    "lastTransitionTime",
    "managedFields",
    "clusterIP",
    "clusterIPs",
    "portico.dev/intent",
];

/// The first Exposure, its Service and its Ingress. They are untyped so that no field escapes the comparison.
pub(crate) struct Sample(Vec<Value>);

impl Sample {
    pub(crate) fn take(stage: &Stage) -> Result<Self> {
        let mut connection = stage.server.connect()?;
        let collections = [
            workload::exposures(NAMESPACE),
            workload::core(NAMESPACE, "services"),
            workload::ingresses(NAMESPACE),
        ];
        let objects = collections.iter().map(|all| connection.get(&format!("{all}/{}", workload::name(0))));
        let mut objects = objects.collect::<Result<Vec<_>>>()?;
        objects.iter_mut().for_each(blank);
        Ok(Self(objects))
    }

    pub(crate) fn check_against(&self, floor: &Self) -> Result<()> {
        for (ours, floor) in self.0.iter().zip(&floor.0) {
            ensure!(ours == floor, "the floor is out of date: it made\n{floor}\nwhere Portico made\n{ours}");
        }
        Ok(())
    }
}

fn blank(value: &mut Value) {
    match value {
        Value::Array(items) => items.iter_mut().for_each(blank),
        Value::Object(fields) => {
            for (name, value) in fields {
                if INCIDENTAL.contains(&name.as_str()) { *value = Value::Null } else { blank(value) }
            }
        }
        _ => {}
    }
}
