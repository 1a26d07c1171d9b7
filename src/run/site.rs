//! The cluster that a command works on: the user's, or a lab.

use anyhow::{Result, bail};

use crate::cluster::Contact;
use crate::lab::{Lab, Lifetime};
use crate::model::{Interrupt, LabShape};
use crate::profile::LabNeeds;

pub struct Site {
    pub contact: Contact,
    pub lab: Option<Lab>,
}

impl Site {
    /// Without nodes: the running lab, or else one that lives as long as this value.
    pub fn choose(
        mut contact: Contact,
        needs: &LabNeeds,
        interrupt: &Interrupt,
        progress: &dyn Fn(&str),
    ) -> Result<Self> {
        if !contact.nodes.is_empty() {
            return Ok(Self { contact, lab: None });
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
        Ok(Self { contact, lab: Some(lab) })
    }
}
