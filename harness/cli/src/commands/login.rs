//! `mcpgrill login`.

use std::sync::Arc;
use std::time::Duration;

use mcpgrill_core::BadInput;
use mcpgrill_core::config::{PORT, parse_duration};
use mcpgrill_core::oauth::{self, Event, Problem};
use mcpgrill_core::server::Server;
use mcpgrill_core::target::Target;

use crate::args::TargetArgs;
use crate::exit::{Error, Exit, Outcome};
use crate::{console, runtime};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// A client that the issuer knows, or the URL of a client ID metadata document [default: register a new one]
    #[arg(long, value_name = "ID")]
    client_id: Option<String>,
    /// Where on this machine the browser comes back [default: http://127.0.0.1/callback, on a free port]
    #[arg(long, value_name = "URL")]
    redirect_uri: Option<String>,
    /// A scope to ask for [default: those that the server names]
    #[arg(long = "scope", value_name = "NAME")]
    scopes: Vec<String>,
    /// Print the sign-in page's address, and open no browser
    #[arg(long)]
    no_browser: bool,
    /// How long to wait for the browser
    #[arg(long, value_name = "TIME", value_parser = parse_duration, default_value = "5m")]
    wait: Duration,
    /// Delete the stored tokens instead
    #[arg(long)]
    forget: bool,
    #[command(flatten)]
    target: TargetArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        let target = Arc::new(self.resolve()?);
        let url = target.any_url().filter(|_| target.url.as_ref().is_some_and(|url| !url.contains(PORT)));
        let url = url.ok_or_else(|| {
            BadInput("login needs the --url of an HTTP server, on a fixed port: tokens are stored by URL".to_owned())
        })?;
        let failed = |problem: &Problem, message: String| Error {
            exit: if matches!(problem, Problem::Wrong(_)) { Exit::Failed } else { Exit::CannotTest },
            message: target.scrubber.text(&message),
        };
        if self.forget {
            let was_there = oauth::forget(&url).map_err(|problem| failed(&problem, problem.to_string()))?;
            console::tell(&format!(
                "{} for {}",
                if was_there { "deleted the login" } else { "there is no login" },
                target.label()
            ));
            return Ok(Exit::Clean);
        }
        runtime::run(async |interrupt| {
            let walk = async {
                let server = Server::launch_unasked(Arc::clone(&target)).await;
                let server = server.map_err(|cause| Error::cannot_test(&target, &cause))?;
                let outcome = oauth::log_in(&target, &url, self.wait, &|event| self.show(&target, event)).await;
                server.stop().await;
                outcome.map_err(|stopped| failed(&stopped.problem, stopped.to_string()))
            };
            interrupt.run_until_cancelled(walk).await.ok_or_else(Error::interrupted)?
        })?;
        console::tell(&format!("signed in; now run `{}`", target.repeat_command("check", &[])));
        Ok(Exit::Clean)
    }

    fn resolve(&self) -> Result<Target, BadInput> {
        let mut target = self.target.resolve()?;
        let auth = &mut target.auth;
        auth.client_id = self.client_id.clone().or(auth.client_id.take());
        auth.redirect_uri = self.redirect_uri.clone().or(auth.redirect_uri.take());
        if !self.scopes.is_empty() {
            auth.scopes = Some(self.scopes.clone());
        }
        Ok(target)
    }

    fn show(&self, target: &Target, event: Event) {
        match event {
            Event::Passed(step, words) => {
                console::tell(&format!("ok  {:<18} {}", step.to_string(), target.scrubber.text(&words)))
            }
            Event::Visit(page) => {
                console::tell(&format!("sign in at {page}"));
                if !self.no_browser {
                    // A browser in the terminal returns only when it ends. Where none opens, the page was printed.
                    std::thread::spawn(move || webbrowser::open(page.as_str()));
                }
            }
        }
    }
}
