//! `mcpgrill matrix`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mcpgrill_core::BadInput;
use mcpgrill_core::report::Report;
use mcpgrill_core::target::Target;
use mcpgrill_reports::{Document, Matrix, saved};

use crate::args::{OutputArgs, SelectionArgs, SettingArgs};
use crate::exit::{Error, Outcome};
use crate::runtime;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Target files (.toml), one for each server; or else reports (.json) that `check --json` saved
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    selection: SelectionArgs,
    #[command(flatten)]
    settings: SettingArgs,
    #[command(flatten)]
    output: OutputArgs,
}

impl Args {
    pub fn run(self) -> Outcome {
        self.output.prepare()?;
        let saved = self.files.iter().filter(|file| file.extension().is_some_and(|it| it.eq_ignore_ascii_case("json")));
        let matrix = match saved.count() {
            0 => self.check()?,
            all if all == self.files.len() => self.gather()?,
            _ => return Err(BadInput("give either target files or saved reports, not both".to_owned()).into()),
        };
        self.output.deliver(Document::Matrix(matrix))
    }

    fn check(&self) -> Result<Matrix, Error> {
        let mut targets = self.files.iter().map(|file| self.target(file)).collect::<Result<Vec<_>, _>>()?;
        let names = self.distinct(targets.iter().map(|target| target.name.clone()).collect());
        targets.iter_mut().zip(names).for_each(|(target, name)| target.name = Some(name));
        runtime::run(async |interrupt| self.selection.check_each(targets, &interrupt).await)
    }

    fn target(&self, file: &Path) -> Result<Target, BadInput> {
        let mut target = Target::from_file(file)?;
        self.settings.lay_over(&mut target)?;
        target.validate().map_err(|problem| BadInput(format!("{}: {problem}", file.display())))?;
        Ok(target)
    }

    fn gather(&self) -> Result<Matrix, BadInput> {
        let reports = self.files.iter().map(|file| saved::read(file)).collect::<Result<Vec<_>, _>>()?;
        let names = self.distinct(reports.iter().map(|report| Some(report.target.clone())).collect());
        let reports = reports.into_iter().zip(names).map(|(report, target)| Report { target, ..report }).collect();
        Ok(Matrix { reports, untested: BTreeMap::new() })
    }

    /// The targets' own names where these tell them apart, or else the names or paths of their files.
    fn distinct(&self, own: Vec<Option<String>>) -> Vec<String> {
        let stem = |file: &PathBuf| file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let own = own.into_iter().zip(&self.files).map(|(name, file)| name.unwrap_or_else(|| stem(file))).collect();
        let are_distinct = |names: &Vec<String>| (1..names.len()).all(|index| !names[..index].contains(&names[index]));
        let names = [own, self.files.iter().map(stem).collect()].into_iter().find(are_distinct);
        names.unwrap_or_else(|| self.files.iter().map(|file| file.display().to_string()).collect())
    }
}
