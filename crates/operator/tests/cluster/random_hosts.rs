//! A sample of the property test's random hosts, with real requests through Traefik.

#[path = "../common/random_ingresses.rs"]
mod random_ingresses;

use anyhow::Result;
use random_ingresses::{REQUESTS, generate, is_refused};

use crate::{commands::run, moving::Move};

#[tokio::test]
async fn no_request_that_a_guard_refused_is_served() -> Result<()> {
    let site = Move::with_short_throttle().await?;
    let (shop, mut sets) = (site.tenant().await?, Vec::new());
    for seed in 0..16 {
        let domain = format!("d{seed}.test");
        let set = generate(seed, &domain);
        // Whether or not a second passes between two, the last by name wins.
        for ingress in set.iter().rev() {
            let mut manifest = ingress.manifest();
            manifest["metadata"]["name"] = format!("d{seed}-{}", ingress.name).into();
            shop.client.create(manifest).await?;
        }
        sets.push((domain, set));
    }
    shop.add("last", "/=app", "").await?;
    site.adopt(&shop).await?;
    site.new.http(&shop.host, "/").wait_backend("app").await?;
    let (mut refused, mut served) = (0, 0);
    // Once in mid-move, and once when all that can move has.
    for wait in ["", " --wait=accepted --timeout 1m"] {
        run(&shop.client, &format!("status{wait}"), "").await?;
        for (domain, set) in &sets {
            for (host, request) in ["one", "two", "other"]
                .iter()
                .flat_map(|label| REQUESTS.map(|path| (format!("{label}.{domain}"), path)))
            {
                for probe in [site.new.http(&host, request), site.new.https(&host, request)] {
                    let (is_served, is_refused) =
                        (probe.send().await?.status == 200, is_refused(set, &host, request));
                    assert!(!(is_served && is_refused), "{host}{request} is open: {set:#?}");
                    (refused, served) = (refused + u32::from(is_refused), served + u32::from(is_served));
                }
            }
        }
    }
    assert!(refused > 100 && served > 50, "{refused} refused, {served} served");
    Ok(())
}
