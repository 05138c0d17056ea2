//! What a host's routes do, whoever's they are.

use portico_translate::{
    ChildKind, Route, from_ingress,
    nginx::{self, Neighbours},
};

use super::Host;

impl Host<'_> {
    /// Each Exposure's route on the host, and each Ingress. One that is both comes twice, as each may say more.
    pub(crate) fn behaviour(&self) -> Vec<Route> {
        let of_exposures = self.entries().into_iter().filter_map(|(own, ..)| own.typed(self.snapshot));
        let of_ingresses = self.of_kind(ChildKind::Ingress).filter_map(|live| {
            let mut route = from_ingress::read(&live.object.parse().ok()?).ok()?.route;
            nginx::read(&mut route, Neighbours::default());
            Some(route)
        });
        of_exposures.chain(of_ingresses).collect()
    }
}
