//! Compares the output's tables with ingress-nginx's, over every request.

use std::collections::BTreeSet;

use portico_plan::{Snapshot, follow::ClassPlan};
use portico_translate::{
    fit::{Finding, Weight},
    host::{Harmless, TooComplex},
};

use super::names::Plain;

#[derive(Default)]
pub(super) struct Proof {
    pub(super) harmless: BTreeSet<Harmless>,
    /// What else differs, and holds no twin either: a guard that a filter adds, or another's route that takes a path.
    pub(super) differences: BTreeSet<String>,
}

impl Proof {
    /// Fails with a request if `plain` differs from ingress-nginx in a way that the class's twins do not.
    pub(super) fn add(
        &mut self,
        class: &ClassPlan,
        plain: &[Plain],
        snapshot: &dyn Snapshot,
    ) -> Result<(), String> {
        let too_complex = |error: TooComplex| format!("{error}; use simpler patterns, or fewer");
        let objects: Vec<_> = plain.iter().map(|plain| (&plain.object, &*plain.was)).collect();
        let twins = class.objects();
        let sources: Vec<_> = twins.iter().map(|twin| twin.source()).collect();
        let twins: Vec<_> = twins.into_iter().zip(sources.iter().map(|source| &**source)).collect();
        let of_twins = class.findings_with(&twins, snapshot).map_err(too_complex)?;
        for finding in class.findings_with(&objects, snapshot).map_err(too_complex)? {
            let is_its_host = class.twins.iter().any(|twin| twin.hosts.contains(&finding.host));
            match finding.weight {
                Weight::Foretold(harmless) => self.harmless.extend(is_its_host.then_some(harmless)),
                _ if of_twins.iter().any(|known| are_alike(known, &finding)) => {
                    self.differences.extend(is_its_host.then(|| finding.to_string()));
                }
                _ => {
                    return Err(format!(
                        "under plain names, {finding}; if two Ingresses have rules for that request, remove one"
                    ));
                }
            }
        }
        Ok(())
    }
}

fn are_alike(one: &Finding, other: &Finding) -> bool {
    let [first, second] = [&one.difference, &other.difference];
    (&one.host, &first.kind, first.old.entry, first.request.scheme)
        == (&other.host, &second.kind, second.old.entry, second.request.scheme)
}

#[cfg(test)]
mod tests {
    use portico_plan::ChildKind;

    use super::{
        super::{groups, input::Input, names::Namer},
        *,
    };
    use crate::{import, manifest};

    const GUARDED: &str = "
apiVersion: portico.dev/v1alpha1
kind: ExposureClass
metadata: {name: nginx}
spec:
  follow: {ingressClassNames: [nginx]}
  gateway: {name: edge, httpListener: web, httpsListener: tls, implementation: Traefik, clientAddress: Preserved}
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: admin, annotations: {nginx.ingress.kubernetes.io/whitelist-source-range: 192.0.2.0/24}}
spec:
  ingressClassName: nginx
  rules: [{host: a.test, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: a, port: {number: 80}}}}]}}]";

    #[test]
    fn an_output_that_loses_a_guard_or_a_reference_is_refused() {
        let documents = manifest::from_text(GUARDED).unwrap();
        let given = import::Input::from_documents(&documents, Some("shop")).unwrap();
        let (mut cluster, notes) = import::as_if_followed(given, false).unwrap();
        let base = portico_plan::NoCluster { gate: None, ..portico_plan::NoCluster::default() };
        cluster.base = &base;
        let input = Input {
            cluster,
            namespace: None,
            is_followed: false,
            existing: Vec::new(),
            cert_manager: super::super::certificates::CertManager::default(),
            api_versions: std::collections::BTreeMap::new(),
            notes,
        };
        let ingress = portico_kit::Key::new("shop", "admin");
        let planned = groups::plan(vec![ingress.clone()], &input).remove(0);
        let class = &planned.plan.classes[0];
        let prove = |spoil: &dyn Fn(&mut Plain)| {
            let mut plain = Namer::new([&ingress].into_iter(), &[]).rename(class).unwrap();
            plain.iter_mut().filter(|plain| plain.object.kind == ChildKind::Middleware).for_each(spoil);
            Proof::default().add(class, &plain, &input.cluster)
        };
        assert_eq!(prove(&|_| ()), Ok(()));
        let widened =
            prove(&|plain| plain.object.spec["ipAllowList"]["sourceRange"][0] = "192.0.0.0/8".into());
        assert!(widened.as_ref().is_err_and(|cause| cause.contains("loses its guard")), "{widened:?}");
        let misnamed = prove(&|plain| plain.object.name.push('x'));
        assert!(misnamed.as_ref().is_err_and(|cause| cause.contains("the new answers 50")), "{misnamed:?}");
    }
}
