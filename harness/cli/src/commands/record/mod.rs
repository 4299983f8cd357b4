//! `mcpgrill record`.

mod saving;

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::config::scenario::draft;
use mcpgrill_core::server::Server;
use mcpgrill_core::{BadInput, CannotTest};
use mcpgrill_record::Recorder;
use mcpgrill_reports::file;
use parking_lot::Mutex;
use tokio::net::TcpListener;
use tokio_util::sync::CancellationToken;

use self::saving::Saving;
use crate::args::{OutputArgs, TargetArgs};
use crate::exit::{Error, Outcome};
use crate::{console, runtime};

/// Clients often kill their server, so the scenario is saved as it grows.
const SAVING_PAUSE: Duration = Duration::from_millis(250);

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The scenario file to write. One that exists is added to
    #[arg(id = "scenario_file", long = "output", short = 'o', value_name = "FILE")]
    file: PathBuf,
    /// The scenario's name
    #[arg(long, default_value = "Recorded")]
    name: String,
    /// Where clients of an HTTP server connect: a port on 127.0.0.1, or an address and a port [default: a free port]
    #[arg(long, value_name = "[ADDRESS:]PORT", value_parser = address)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let mut target = self.target.resolve()?;
        if target.url.is_none() {
            if self.listen.is_some() {
                return Err(BadInput(
                    "--listen is for a server with a URL; a stdio client launches this command".into(),
                )
                .into());
            }
            console::keep_off_stdout();
            // The client has chosen this environment for its server, and keeps its log.
            (target.inherit_env, target.shares_stderr) = (true, true);
            target.validate()?;
        }
        draft::existing(&self.file)?;
        // A folder that cannot be made shows as a file that cannot be written.
        let _ = std::fs::create_dir_all(self.file.with_file_name(""));
        file::ensure_writable(&self.file)?;
        self.output.prepare()?;

        let target = Arc::new(target);
        let recorder = Arc::new(Mutex::new(Recorder::new(Arc::clone(&target), mcpgrill_suites::catalogue().collect())));
        let mut saving = Saving::new(&self.file, &self.name, &target);
        runtime::run(async |interrupt| {
            let launched = interrupt.run_until_cancelled(Server::launch_unasked(Arc::clone(&target))).await;
            let server =
                launched.ok_or_else(Error::interrupted)?.map_err(|cause| Error::cannot_test(&target, &cause))?;
            let keep_saving = async {
                loop {
                    tokio::time::sleep(SAVING_PAUSE).await;
                    // The traffic goes on. The last attempt tells of a failure.
                    let _ = saving.save(&recorder);
                }
            };
            let relayed = tokio::select! {
                relayed = self.relay(Arc::new(server), &recorder, &interrupt) => relayed,
                never = keep_saving => never,
            };
            relayed.map_err(|cause| Error::cannot_test(&target, &cause))
        })?;
        let saved = saving.save(&recorder);
        saving.summary().filter(|_| saved.is_ok()).inspect(|summary| console::tell(summary));
        let mut report = recorder.lock().finish();
        report.traffic.iter_mut().for_each(|traffic| traffic.notes.extend(saving.shortfall()));
        for failure in report.results.iter_mut().filter(|result| result.repeat.is_some()) {
            let words = [&self.file.to_string_lossy(), "--revision", failure.revision.as_str()];
            // Telling the SDK's faults from the server's takes traffic of mcpgrill's own.
            (failure.repeat, failure.owner) = (Some(target.repeat_command("test", &words)), None);
        }
        let exit = self.output.deliver(report)?;
        Ok(saved.map(|()| exit)?)
    }

    async fn relay(
        &self,
        server: Arc<Server>,
        recorder: &Arc<Mutex<Recorder>>,
        interrupt: &CancellationToken,
    ) -> Result<(), CannotTest> {
        let Some(endpoint) = server.endpoint() else {
            return mcpgrill_record::stdio::relay(&server, recorder, interrupt.cancelled()).await;
        };
        let wanted = self.listen.unwrap_or((Ipv4Addr::LOCALHOST, 0).into());
        let listening = TcpListener::bind(wanted).await.and_then(|listener| Ok((listener.local_addr()?, listener)));
        let (address, listener) =
            listening.map_err(|error| CannotTest(format!("cannot listen on {wanted}: {error}")))?;
        let path = Some(endpoint.url().path()).filter(|path| server.target().scrubber.text(path) == *path);
        console::tell(&format!("recording at http://{address}{}", path.unwrap_or("/")));
        if !address.ip().is_loopback() {
            console::tell("warning: whoever can reach that address can use the server, with the target's credentials");
        }
        console::tell("point the client there, and press Ctrl-C when it is done");
        interrupt.run_until_cancelled(mcpgrill_record::http::relay(listener, &server, recorder)).await;
        server.stop().await;
        Ok(())
    }
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let on_loopback = text.trim_start_matches("localhost:").parse().map(|port| (Ipv4Addr::LOCALHOST, port).into());
    on_loopback.or_else(|_| text.parse()).map_err(|_| "neither a port nor an address such as 127.0.0.1:3001")
}
