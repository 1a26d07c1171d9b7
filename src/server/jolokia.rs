//! A client for one node's MBeans, through its Jolokia agent or through one that bridges to its JMX port.

use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Access;
use super::http::Http;
use crate::model::{Credentials, PaxosVariant};

const STORAGE_PROXY: &str = "org.apache.cassandra.db:type=StorageProxy";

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
    http: Http,
    /// The JMX address that the agent passes each request on to.
    target: Option<(String, Option<Credentials>)>,
}

impl Jolokia {
    pub fn new(url: String, access: &Access) -> Self {
        // Without the slash, the agent answers a POST with 404.
        Self { http: Http::new(format!("{}/", url.trim_end_matches('/')), access), target: None }
    }

    pub fn bridging_to(&self, address: String, credentials: Option<Credentials>) -> Self {
        Self { http: self.http.clone(), target: Some((address, credentials)) }
    }

    pub fn ask<T: DeserializeOwned>(&self, request: &Request) -> Result<T> {
        let answer = self.ask_all(std::slice::from_ref(request))?.pop().flatten();
        Ok(serde_json::from_value(answer.with_context(|| format!("{} has no such MBean", self.name()))?)?)
    }

    /// In one trip. An MBean that does not exist gives `None`.
    pub fn ask_all(&self, requests: &[Request]) -> Result<Vec<Option<Value>>> {
        let mut bodies = serde_json::to_value(requests)?;
        if let Some((address, credentials)) = &self.target {
            let mut target = json!({"url": format!("service:jmx:rmi:///jndi/rmi://{address}/jmxrmi")});
            if let Some(Credentials { user, password }) = credentials {
                (target["user"], target["password"]) = (user.as_str().into(), password.expose().into());
            }
            bodies.as_array_mut().into_iter().flatten().for_each(|body| body["target"] = target.clone());
        }
        // An error in the whole request comes as one object. The parser's own message could quote the echo.
        let body = self.http.post(&bodies)?;
        let responses =
            serde_json::from_str::<Vec<Response>>(&body).or_else(|_| serde_json::from_str(&body).map(|one| vec![one]));
        let responses = responses.map_err(|_| anyhow!("{} does not answer as Jolokia does", self.http.url))?;
        // Jolokia reports its errors with HTTP status 200.
        let answer = |response: Response| match response.status {
            200 => Ok(Some(response.value)),
            404 => Ok(None),
            _ => Err(anyhow!("{}: {}", self.name(), self.without_password(&response.error.unwrap_or_default()))),
        };
        responses.into_iter().map(answer).collect()
    }

    pub fn variant(&self) -> Result<PaxosVariant> {
        self.ask(&Request::Read { mbean: STORAGE_PROXY.into(), attribute: "PaxosVariant" })
    }

    pub fn set_variant(&self, variant: PaxosVariant) -> Result<()> {
        self.ask::<Value>(&Request::Write {
            mbean: STORAGE_PROXY.into(),
            attribute: "PaxosVariant",
            value: variant.word().into(),
        })
        .map(drop)
    }

    pub fn contention_timeout(&self) -> Result<Duration> {
        self.ask(&Request::Read { mbean: STORAGE_PROXY.into(), attribute: "CasContentionTimeout" })
            .map(Duration::from_millis)
    }

    pub fn set_contention_timeout(&self, time: Duration) -> Result<()> {
        let value = (time.as_millis() as u64).into();
        self.ask::<Value>(&Request::Write { mbean: STORAGE_PROXY.into(), attribute: "CasContentionTimeout", value })
            .map(drop)
    }

    fn name(&self) -> String {
        self.target.as_ref().map_or_else(|| self.http.url.clone(), |(address, _)| format!("JMX at {address}"))
    }

    fn without_password(&self, message: &str) -> String {
        let message = message.split_whitespace().take(40).collect::<Vec<_>>().join(" ");
        match &self.target {
            Some((_, Some(Credentials { password, .. }))) if !password.expose().is_empty() => {
                message.replace(password.expose(), "***")
            }
            _ => message,
        }
    }
}
