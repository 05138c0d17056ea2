//! The operator, started on what the release stored.

use anyhow::Result;

use crate::{
    cert_support::{bundle, certified, data, handshake, service},
    support::SYSTEM,
    upgrade_support::Stored,
};

#[tokio::test]
async fn an_upgrade_recreates_reissues_and_moves_nothing() -> Result<()> {
    let stored = Stored::by_release("everything").await?;
    let operator = stored.upgrade().await?;
    stored.assert_untouched(&operator, &[]).await?;

    // The stored CA is in use: old and new certificates verify against its bundle.
    let admin = stored.plane.admin()?;
    let client = admin.fresh_namespace().await?;
    let roots = bundle(&client).await?;
    assert_eq!(roots, data(&admin.in_namespace(SYSTEM).get("Secret", "portico-ca").await?, "ca-bundle.crt"));
    handshake(&certified(&client, service("new")).await?, &roots, "new.NS.svc").await?;
    handshake(&admin.in_namespace("shop").get("Secret", "db-tls").await?, &roots, "db.NS.svc").await
}
