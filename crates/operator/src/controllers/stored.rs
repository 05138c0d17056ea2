//! Reading Exposures and classes as they are stored, which may be in a form that our types cannot hold.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use portico_api::{
    Exposure, ExposureClassSpec, ExposureClassStatus, ExposureSpec, ExposureStatus, FollowStatus,
};
use portico_kit::{Error, Object};
use serde::Deserialize;

/// A cached Exposure as its type. If the spec does not fit, it is left empty and the error comes too.
pub(crate) fn read_exposure(object: &Object) -> (Exposure, Option<Error>) {
    #[derive(Deserialize)]
    struct StoredExposure {
        spec: ExposureSpec,
        status: Option<ExposureStatus>,
    }
    let (spec, status) = match object.read::<StoredExposure>() {
        Ok(whole) => (Ok(whole.spec), whole.status),
        Err(error) => {
            // A missing spec must not pass for an empty one.
            let spec = object.spec::<Option<ExposureSpec>>().and_then(|spec| spec.ok_or(error));
            (spec, object.status().ok().flatten())
        }
    };
    let error = spec.as_ref().err().cloned();
    let mut exposure = Exposure::new(object.name(), spec.unwrap_or_default());
    exposure.metadata.namespace = Some(object.namespace().to_owned());
    exposure.metadata.uid = Some(object.uid().to_owned());
    exposure.metadata.generation = Some(object.generation());
    exposure.metadata.creation_timestamp = Some(Time(object.created()));
    exposure.status = status;
    (exposure, error)
}

/// A stored class's spec, or why it cannot be read; and what it knows of the controller that it follows.
pub(crate) fn read_class(object: &Object) -> (Result<ExposureClassSpec, String>, Option<FollowStatus>) {
    #[derive(Deserialize)]
    struct StoredClass {
        #[serde(default)]
        spec: ExposureClassSpec,
        #[serde(default)]
        status: ExposureClassStatus,
    }
    match object.read::<StoredClass>() {
        Ok(body) => (Ok(body.spec), body.status.follow),
        Err(error) => (Err(error.to_string()), None),
    }
}
