//! The cluster that a command works on: the user's, or a lab.

use std::sync::OnceLock;

use anyhow::{Result, bail};

use crate::cluster::Contact;
use crate::lab::{Bridge, Lab, Lifetime};
use crate::model::{Interrupt, LabShape, NodeFacts};
use crate::profile::LabNeeds;
use crate::server::{Endpoint, Management, Source};

pub struct Site {
    pub contact: Contact,
    pub lab: Option<Lab>,
    pub management: Option<Management>,
    /// Started when JMX is first needed.
    bridge: OnceLock<Bridge>,
}

impl Site {
    /// Without nodes: the running lab, or else one that lives as long as this value.
    pub fn choose(
        mut contact: Contact,
        management: Option<Management>,
        needs: &LabNeeds,
        interrupt: &Interrupt,
        progress: &dyn Fn(&str),
    ) -> Result<Self> {
        if !contact.nodes.is_empty() {
            return Ok(Self { contact, lab: None, management, bridge: OnceLock::new() });
        }
        let fitting = needs.applied_to(&LabShape::default());
        let lab = match Lab::find()? {
            Some(lab) if needs.applied_to(lab.shape()) == *lab.shape() => lab,
            Some(lab) => bail!(
                "the running lab ({}) is not the one that this profile needs. Replace it with\n  lwt-stress lab down && {}",
                lab.shape().command(),
                fitting.command()
            ),
            None => Lab::start(fitting, None, Lifetime::ThisProcess, interrupt, progress)?,
        };
        contact.nodes = lab.serving()?.iter().map(ToString::to_string).collect();
        let management = management.map_or_else(|| lab.management(), Ok)?;
        Ok(Self { contact, lab: Some(lab), management: Some(management), bridge: OnceLock::new() })
    }

    /// The management port of each node, if the user has said where they are.
    pub fn endpoints(&self, nodes: &[NodeFacts]) -> Result<Option<Vec<Endpoint>>> {
        let Some(management) = &self.management else { return Ok(None) };
        if matches!(management.source, Source::Jmx(_)) && self.bridge.get().is_none() {
            let bridge = Bridge::start(&|_| {})?;
            self.bridge.get_or_init(|| bridge);
        }
        let addresses: Vec<_> = nodes.iter().map(|node| node.address.as_str()).collect();
        management.endpoints(&addresses, self.bridge.get().map(|bridge| &bridge.jolokia)).map(Some)
    }
}
