use portico_api::{Exposure, ServicePort};
use portico_kit::Object;
use portico_translate::{ServiceAddress, ServiceView};
use serde::Deserialize;

use super::spec;

const ASKING: [&str; 2] = [SERVING_CERT_ANNOTATION, ALPHA_SERVING_CERT_ANNOTATION];

pub fn service_view(service: &Object) -> ServiceView {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct ServiceShape {
        ports: Vec<ServicePort>,
        #[serde(rename = "clusterIP")]
        cluster_ip: Option<String>,
        #[serde(rename = "type")]
        type_: String,
    }
    let has_serving_cert = ASKING.iter().any(|key| service.annotations().get(key).is_some());
    let ServiceShape { ports, cluster_ip, type_ } = spec(service);
    ServiceView { ports, has_serving_cert, address: address(type_ == "ExternalName", cluster_ip.as_deref()) }
}

fn address(is_external: bool, cluster_ip: Option<&str>) -> ServiceAddress {
    match cluster_ip {
        _ if is_external => ServiceAddress::ExternalName,
        Some("None") => ServiceAddress::Headless,
        _ => ServiceAddress::ClusterIp,
    }
}

/// The Service that `exposure` keeps, as it will be.
pub(crate) fn service_of(exposure: &Exposure) -> Option<ServiceView> {
    let service = exposure.spec.service.as_ref()?;
    let mut ports = service.ports.clone();
    for port in &mut ports {
        port.name = Some(port.effective_name());
    }
    let annotated = ASKING.iter().any(|key| service.annotations.contains_key(*key));
    let address = address(false, service.cluster_ip.as_deref());
    Some(ServiceView { ports, address, has_serving_cert: annotated || exposure.spec.serving_cert.is_some() })
}

/// Asks our service CA, or OpenShift's, for a serving certificate.
pub const SERVING_CERT_ANNOTATION: &str = "service.beta.openshift.io/serving-cert-secret-name";

pub const ALPHA_SERVING_CERT_ANNOTATION: &str = "service.alpha.openshift.io/serving-cert-secret-name";
