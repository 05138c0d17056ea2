//! `auth-type: basic`, with a Secret in htpasswd form.

use portico_api::StringMap;

use super::{
    Caveat,
    values::{get, is_made_of, replace, set},
};
use crate::{
    Problem,
    feature::BasicAuth,
    route::{Feature, Field, Route},
};

const TYPE: &str = "auth-type";
const SECRET: &str = "auth-secret";
const SECRET_TYPE: &str = "auth-secret-type";
const REALM: &str = "auth-realm";

pub(super) fn read(route: &mut Route) -> Option<()> {
    let secret = get(route, SECRET)?;
    let (namespace, secret) = secret.split_once('/').unwrap_or((&route.namespace, secret));
    let realm = get(route, REALM).filter(|realm| !realm.is_empty());
    let is_portable = get(route, TYPE)? == "basic"
        && get(route, SECRET_TYPE).is_none_or(|form| form == "auth-file")
        && namespace == route.namespace
        && realm.is_none_or(is_realm);
    let auth = BasicAuth { secret: secret.to_owned(), realm: realm.map(str::to_owned) };
    is_portable.then(|| replace(route, &[SECRET, TYPE, SECRET_TYPE, REALM], &Feature::BasicAuth(auth)))
}

/// To nginx, the realm `off` means no authentication.
fn is_realm(text: &str) -> bool {
    text.trim() != "off" && is_made_of(text, " ")
}

pub(super) fn write(field: &Field, auth: &BasicAuth, annotations: &mut StringMap) -> Result<(), Problem> {
    set(annotations, TYPE, "basic");
    set(annotations, SECRET, &auth.secret);
    match &auth.realm {
        Some(realm) if is_realm(realm) => set(annotations, REALM, realm),
        Some(_) => {
            let message = "ingress-nginx takes only letters, digits, spaces and -._~/: in a realm";
            return Err(field.child("realm").unsupported(message));
        }
        None => {}
    }
    Ok(())
}

pub(super) const CAVEAT: Caveat = Caveat {
    word: "password-hash",
    meaning: "Traefik reads MD5, SHA-1 and bcrypt password hashes, and Envoy Gateway only SHA-1; a user with \
              another kind is refused",
    applies: |at| at.nginx && get(at.route, SECRET).is_some(),
};
