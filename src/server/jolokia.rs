//! A client for one node's Jolokia agent.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::model::Credentials;

#[derive(Debug, Clone, Serialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Request {
    Read { mbean: String, attribute: &'static str },
    Write { mbean: String, attribute: &'static str, value: Value },
    Exec { mbean: String, operation: &'static str, arguments: Vec<Value> },
}

/// Leaves out the echo of the request, which can hold a password.
#[derive(Deserialize)]
struct Response {
    status: u16,
    #[serde(default)]
    value: Value,
    error: Option<String>,
}

#[derive(Clone)]
pub struct Jolokia {
    agent: ureq::Agent,
    url: String,
    credentials: Option<Credentials>,
}

impl Jolokia {
    pub fn new(url: String, credentials: Option<Credentials>) -> Self {
        let config = ureq::Agent::config_builder().timeout_global(Some(Duration::from_secs(5))).proxy(None);
        Self { agent: config.build().into(), url, credentials }
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let mut post = self.agent.post(&self.url);
        if let Some(Credentials { user, password }) = &self.credentials {
            let token = BASE64_STANDARD.encode(format!("{user}:{}", password.expose()));
            post = post.header("Authorization", format!("Basic {token}"));
        }
        let mut reply = post.send_json(request).with_context(|| format!("cannot reach {}", self.url))?;
        let response: Response = reply.body_mut().read_json()?;
        // Jolokia reports its errors with HTTP status 200.
        match response.status {
            200 => Ok(serde_json::from_value(response.value)?),
            status => Err(anyhow!("{} answered {status}: {}", self.url, response.error.unwrap_or_default())),
        }
    }
}
