//! A small local JVM whose Jolokia agent passes requests on to plain JMX, so that one client serves both.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::{jars, java};
use crate::model::{Credentials, Secret};
use crate::server::{Access, Jolokia};

pub struct Bridge {
    pub jolokia: Jolokia,
    process: Child,
}

impl Bridge {
    pub fn start(progress: &dyn Fn(&str)) -> Result<Self> {
        let (java, agent) = (java::find_any()?, jars::jolokia(progress)?);
        let (folder, credentials) =
            (tempfile::tempdir()?, Credentials { user: "bridge".into(), password: Secret::random() });
        let mut settings = tempfile::NamedTempFile::new_in(&folder)?;
        let text = format!(
            "host=127.0.0.1\nport=0\ndiscoveryEnabled=false\njsr160ProxyEnabled=true\nexecutor=cached\nincludeStackTrace=false\nuser={}\npassword={}\n",
            credentials.user,
            credentials.password.expose()
        );
        std::io::Write::write_all(&mut settings, text.as_bytes())?;

        let mut command = Command::new(java);
        command.args([
            "-Xmx64m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-Dsun.rmi.transport.tcp.responseTimeout=10000",
        ]);
        command.arg(format!("-javaagent:{}=config={}", agent.display(), settings.path().display()));
        // Every Java has this program. It waits for input, so it lives exactly as long as this process holds the pipe.
        command.args(["sun.security.tools.keytool.Main", "-printcert"]);
        // In a group of its own, since a setting may have to be put back after Ctrl-C.
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;

        let lines = BufReader::new(process.stdout.take().context("the JMX bridge has no output")?).lines();
        let (found, url) = std::sync::mpsc::channel();
        std::thread::spawn(move || {
            for line in lines.map_while(Result::ok) {
                let _ = line.split_once("started with URL ").map(|(_, url)| found.send(url.trim().to_owned()));
            }
        });
        let url = url.recv_timeout(std::time::Duration::from_secs(30)).context("the JMX bridge did not start")?;
        Ok(Self {
            jolokia: Jolokia::new(url, &Access { credentials: Some(credentials), ..Access::default() }),
            process,
        })
    }
}

impl Drop for Bridge {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
