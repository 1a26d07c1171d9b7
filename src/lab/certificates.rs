//! A throw-away certificate authority for a lab with TLS.

use std::fs;
use std::path::Path;

use anyhow::Result;
use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};

use super::control::Description;

pub const CA: &str = "ca.pem";
/// The client's key, and its certificate after it.
pub const CLIENT: &str = "client.pem";
pub const NODE_NAMES: &str = "*.lab.test";

pub fn write(folder: &Path, lab: &Description) -> Result<()> {
    let named = |name: &str, alternatives: Vec<String>| {
        let mut parameters = CertificateParams::new(alternatives)?;
        parameters.distinguished_name.push(DnType::CommonName, name);
        anyhow::Ok(parameters)
    };
    let mut authority = named("lwt-stress lab", Vec::new())?;
    authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
    fs::write(folder.join(CA), authority.pem())?;
    let issue = |file: &str, name: String| {
        let key = KeyPair::generate()?;
        let certificate = named(&name, vec![name.clone()])?.signed_by(&key, &authority)?;
        anyhow::Ok(fs::write(folder.join(file), key.serialize_pem() + &certificate.pem())?)
    };
    issue(CLIENT, "client.lab.test".into())?;
    for node in 1..=lab.shape.topology.nodes() {
        // With a DNS name and no address, as is usual on real clusters.
        issue(&format!("node{node}.pem"), NODE_NAMES.replace('*', &format!("node{node}")))?;
    }
    // The management ports are reached by address.
    let addresses = (1..=lab.shape.topology.nodes()).map(|node| lab.addresses.listen(node).to_string()).collect();
    let key = KeyPair::generate()?;
    fs::write(folder.join("management.pem"), named("management", addresses)?.signed_by(&key, &authority)?.pem())?;
    Ok(fs::write(folder.join("management.key"), key.serialize_pem())?)
}
