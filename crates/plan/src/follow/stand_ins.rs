//! For the commands that put other objects in the place of a plan's twins.

use std::collections::HashMap;

use portico_api::GatewaySettings;
use portico_kit::Key;
use portico_translate::{
    emit::{
        Manifest,
        gateway::{Implementation, Stored},
    },
    fit::{Finding, Gateway},
    host::{Source, TooComplex},
};

use super::{ClassPlan, Twin, members::source_of};
use crate::{Snapshot, hosts_above};

impl Twin {
    pub fn manifests(&self) -> impl Iterator<Item = &Manifest> {
        self.wanted().iter().map(|wanted| &wanted.manifest)
    }
}

impl ClassPlan {
    /// Nothing unless its twins are in Gateway API.
    pub fn gateway(&self) -> Option<(&Key, &GatewaySettings, Implementation)> {
        let new = self.new.as_ref()?;
        Some((new.key(), self.class.gateway.as_ref()?, new.implementation()))
    }

    /// The twins' objects, as tables read them.
    pub fn objects(&self) -> Vec<&Stored> {
        self.twins.iter().flat_map(Twin::wanted).map(|wanted| &wanted.stored).collect()
    }

    /// How the Gateway differs from ingress-nginx, if it has `objects` and none of the twins'. Each of those
    /// stands for the twin's object that is beside it.
    pub fn findings_with(
        &self,
        objects: &[(&Stored, &Source)],
        snapshot: &dyn Snapshot,
    ) -> Result<Vec<Finding>, TooComplex> {
        let Some(new) = &self.new else { return Ok(Vec::new()) };
        let twins: Vec<_> = self.objects().into_iter().map(Stored::source).collect();
        let (mut twin_of, mut of_ingress) = (HashMap::new(), HashMap::new());
        for twin in &self.twins {
            of_ingress.insert(source_of(&twin.ingress), twin);
            twin_of.extend(twin.wanted().iter().map(|wanted| (wanted.stored.source(), twin)));
        }
        let stand_ins = objects
            .iter()
            .filter_map(|(object, was)| Some((Source::clone(&object.source()), *twin_of.get(*was)?)));
        let owners: HashMap<_, _> = stand_ins.chain(of_ingress).collect();
        let objects: Vec<_> = objects.iter().map(|(object, _)| *object).collect();
        new.ask(snapshot, |gateway| {
            let mut others = gateway.others.to_vec();
            others.retain(|other| !twins.iter().any(|twin| other.is(twin)));
            let (gateway, mut all) = (Gateway { others: &others, ..gateway }, Vec::new());
            for host in &self.old {
                let handling = |source: &Source| {
                    let mut names = [host.name.clone()].into_iter().chain(hosts_above(&host.name));
                    names.find_map(|name| owners.get(source)?.handling.get(&name).cloned())
                };
                all.extend(gateway.findings_with(&objects, host, &handling)?);
            }
            Ok(all)
        })
    }
}
